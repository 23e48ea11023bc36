"""LQP histograms as a scikit-learn transformer."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from lqpkit.classify.histograms import histograms, normalized
from lqpkit.classify.settings import CODEBOOK_IMAGES, NORMS
from lqpkit.classify.training import codebooks
from lqpkit.errors import InputError, require_choice
from lqpkit.feature import Feature
from lqpkit.files import PathLike
from lqpkit.geometry import Offset
from lqpkit.learning.training_set import is_one_image
from lqpkit.model import Model
from lqpkit.model_file import load
from lqpkit.presets import Features, as_features, changed


class LQPTransformer(TransformerMixin, BaseEstimator):
    """Turns a sequence of images (paths, arrays or Pillow images, of any sizes) into histograms.

    features:         a `Feature`, several, or a preset's name; by default `Feature()`.
    geometry ... symmetry:  where given, these replace that setting in every feature.
    model:            a model, file or shipped name to use instead of learning codebooks.
    normalize:        `l1sqrt`, `l1` or `none`, for each band alone.
    codebook_images:  `fit` learns from this many of its images; 0 takes all.

    After `fit`, `model_` is the `lqpkit.Model`, which can be saved or turned into hardware.
    """

    def __init__(
        self,
        features: Features | None = None,
        *,
        geometry: str | tuple[Offset, ...] | None = None,
        quantizer: str | None = None,
        tau: float | tuple[float, ...] | None = None,
        words: int | None = None,
        coder: str | None = None,
        sub_words: int | None = None,
        octaves: int | None = None,
        color: str | None = None,
        pixel_bits: int | None = None,
        subpixel: int | None = None,
        symmetry: str | None = None,
        model: Model | PathLike | None = None,
        normalize: str = "l1sqrt",
        codebook_images: int = CODEBOOK_IMAGES,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.geometry = geometry
        self.quantizer = quantizer
        self.tau = tau
        self.words = words
        self.coder = coder
        self.sub_words = sub_words
        self.octaves = octaves
        self.color = color
        self.pixel_bits = pixel_bits
        self.subpixel = subpixel
        self.symmetry = symmetry
        self.model = model
        self.normalize = normalize
        self.codebook_images = codebook_images
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        require_choice("normalize", self.normalize, NORMS)
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31))
        features = self._features()
        self.model_ = codebooks(_listed(X), features, seed, self.codebook_images, self.n_jobs)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        counts = histograms(self.model_, _listed(X), self.n_jobs)
        return normalized(self.model_, counts, self.normalize)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = [
            f"band{number}_half{half}_word{word}"
            for number, band in enumerate(self.model_.bands)
            for half, word in np.ndindex(band.feature.halves, band.feature.words)
        ]
        return np.array(names, object)

    def _features(self) -> Features | Model:
        settings = {field.name: getattr(self, field.name, None) for field in fields(Feature)}
        given = {name: value for name, value in settings.items() if value is not None}
        if self.model is None:
            return [changed(base, given) for base in as_features(self.features or Feature())]
        if given or self.features:
            raise InputError("a model brings its own features: give one or the other")
        return load(self.model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _listed(images: Any) -> list[Any]:
    if hasattr(images, "to_numpy"):  # a column of paths
        images = images.to_numpy()
    if isinstance(images, np.ndarray) and images.dtype.kind in "OU" and images.shape[1:] == (1,):
        images = images[:, 0]
    if is_one_image(images):
        raise InputError("give a sequence of images, such as [image], not one image or folder")
    if iter(images) is images:
        raise InputError("give a sequence of images, not an iterator: they are read more than once")
    return list(images)
