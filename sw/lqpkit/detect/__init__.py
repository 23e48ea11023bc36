"""Sliding-window object detection: latent SVM star models on any cell feature."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
