"""What travels between the core's stages.

Inside the core, streams are always ready: a stage runs free with a valid bit, and whatever can
fill up has a `room` output that holds the source back in good time (see `CreditFifo`).
"""

from amaranth.hdl import ShapeLike, signed
from amaranth.lib import data, stream

from lqpkit.feature import Feature
from lqpkit.model import Model
from lqpkit_hw.status import FAULT_BITS

SIZE_BITS = 16
SCALE_BITS = 8
SLOTS = 2  # frames that may be in the core at once


def flow(layout: ShapeLike) -> stream.Signature:
    return stream.Signature(layout, always_ready=True)


def nested(element: ShapeLike, *lengths: int) -> data.ArrayLayout:
    """An array indexed in the order of `lengths`."""
    for length in reversed(lengths):
        element = data.ArrayLayout(element, length)
    return element


def marks_layout(lanes: int) -> data.StructLayout:
    """Lane j of a row's beat k is column k * lanes + j, and `mask` tells which lanes hold a value.

    Any beat may be empty. Every frame ends with one beat that has `frame_end` and `row_end`. A bad
    frame may have rows of any length up to the maximum and may end anywhere, so stages follow the
    marks and never wait for a count. Frames take the two slots in turn, starting with 0.
    """
    return data.StructLayout({"mask": lanes, "row_end": 1, "frame_end": 1, "slot": 1})


def beat_layout(lanes: int, values: ShapeLike) -> data.StructLayout:
    return data.StructLayout({"marks": marks_layout(lanes), "data": values})


def pixel_layout(feature: Feature, lanes: int) -> data.StructLayout:
    """data[lane][channel], with channels in R, G, B order."""
    return beat_layout(lanes, nested(feature.pixel_bits, lanes, feature.channels))


def window_layout(feature: Feature, lanes: int) -> data.StructLayout:
    """data[column][row][channel]: the neighbourhoods of all lanes, side by side."""
    rows, columns = feature.shape.window
    pixels = nested(feature.pixel_bits, columns + lanes - 1, rows, feature.channels)
    return beat_layout(lanes, pixels)


def pattern_layout(feature: Feature, lanes: int) -> data.StructLayout:
    """data[lane][channel][half][digit]. Rows run from the first that has patterns to the last."""
    digit = range(feature.radix)
    return beat_layout(
        lanes, nested(digit, lanes, feature.channels, feature.halves, feature.digits)
    )


def code_layout(feature: Feature, lanes: int) -> data.StructLayout:
    """data[lane][channel][half], in the same beats as the patterns."""
    return beat_layout(lanes, nested(range(feature.words), lanes, feature.channels, feature.halves))


def video_layout(feature: Feature, lanes: int) -> data.StructLayout:
    """The core's input. `first` starts a frame, `last` ends a line, `lost` follows an overflow.

    `filled` marks the lanes that hold a pixel. Only a core built for a camera looks at it.
    """
    pixels = pixel_layout(feature, lanes)["data"].shape
    return data.StructLayout({"data": pixels, "first": 1, "last": 1, "lost": 1, "filled": lanes})


def result_layout(data_bits: int, flag_bits: int = 0) -> data.StructLayout:
    """Results before their status is added. A beat that is not `present` carries only its marks."""
    return data.StructLayout(
        {"data": data_bits, "flags": flag_bits, "present": 1, "row_end": 1, "frame_end": 1}
    )


def packet_layout(data_bits: int, user_bits: int) -> data.StructLayout:
    """Results as they leave: TDATA, TUSER and TLAST."""
    return data.StructLayout({"data": data_bits, "user": user_bits, "last": 1})


def thresholds_layout(feature: Feature) -> data.ArrayLayout:
    """In the units of `Feature.thresholds`."""
    return data.ArrayLayout(feature.pixel_bits + 4, len(feature.thresholds))


# Right and bottom are exclusive.
REGION = data.StructLayout(dict.fromkeys(("left", "top", "right", "bottom"), SIZE_BITS))


def settings_layout(model: Model, detects: bool = False) -> data.StructLayout:
    """What is latched for each frame. `thresholds` has a member for each feature."""
    thresholds = {f"feature{n}": thresholds_layout(f) for n, f in enumerate(model.features)}
    return data.StructLayout(
        {
            "width": SIZE_BITS,
            "height": SIZE_BITS,
            "region": REGION,
            "thresholds": data.StructLayout(thresholds),
            **({"scale": SCALE_BITS, "score_threshold": signed(32)} if detects else {}),
        }
    )


# `table` is a position in `table_images`.
TABLE_WRITE = data.StructLayout({"table": 16, "address": 24, "data": 32})

# One-clock pulses. A frame has `finished` once its status is on its way out of every port.
EVENTS = data.StructLayout(
    {"started": 1, "finished": 1, "finished_bad": 1, "dropped": 1, "faults": FAULT_BITS}
)
