"""The core that `simulate` and `verify` use when its settings are left open."""

from collections.abc import Iterable, Mapping
from typing import Any

from lqpkit.errors import InputError
from lqpkit.images import Source
from lqpkit.model import Model
from lqpkit.scoring.heads import decides_on_chip
from lqpkit_hw.config import HEIGHT_LIMIT, WIDTH_LIMIT, CoreConfig

_STEP = 512  # images of about one size share a build


def fit_core(
    model: Model, images: Iterable[Source], config: CoreConfig | None, settings: Mapping[str, Any]
) -> CoreConfig:
    """`config`, or a core with `settings` that is as large as the images need, once checked."""
    if config and settings:
        raise InputError(f"give a config or settings such as {next(iter(settings))}, not both")
    sizes = {}
    for image in images:
        image.require_size(*model.min_size)
        sizes[image.height, image.width] = image.name
    height, width = (max(sides) for sides in zip(model.min_size, *sizes, strict=True))
    outputs = ("codes", "histogram", *(["cells"] if settings.get("cells") else []))
    defaults = {
        "outputs": () if decides_on_chip(model) else outputs,
        "max_width": _grown(width, CoreConfig.max_width, WIDTH_LIMIT),
        "max_height": _grown(height, CoreConfig.max_height, HEIGHT_LIMIT),
    }
    config = config or CoreConfig.for_model(model, **{**defaults, **settings})
    config.check_model(model)
    for (height, width), name in sizes.items():
        if width > WIDTH_LIMIT or height > HEIGHT_LIMIT:
            raise InputError(
                f"{name} is {width} x {height} pixels; no core takes more than "
                f"{WIDTH_LIMIT} x {HEIGHT_LIMIT}"
            )
        try:
            config.check_frame(height, width)
        except InputError as error:
            raise InputError(str(error).replace("the image", name, 1)) from None
    return config


def _grown(needed: int, usual: int, limit: int) -> int:
    return usual if needed <= usual else min(-(-needed // _STEP) * _STEP, limit)
