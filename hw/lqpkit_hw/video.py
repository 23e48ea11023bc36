"""How pixels lie in the beats of AXI4-Stream video."""

from dataclasses import dataclass

import numpy as np

from lqpkit.feature import Feature
from lqpkit_hw.formats import as_bytes


@dataclass(frozen=True, eq=False)
class VideoBeats:
    data: np.ndarray  # (beats, bytes) uint8, least significant byte first
    user: np.ndarray  # (beats,) bool: a frame's first beat
    last: np.ndarray  # (beats,) bool: a line's last beat


def component_order(feature: Feature) -> tuple[int, ...]:
    """The channel of each component of a pixel, from the low bits: G, B, R."""
    return (1, 2, 0) if feature.channels == 3 else (0,)


def video_bits(feature: Feature, lanes: int) -> int:
    """The width of TDATA: components lie side by side, and only the whole is padded to bytes."""
    return -(-lanes * feature.channels * feature.pixel_bits // 8) * 8


def pack_video(planes: np.ndarray, feature: Feature, lanes: int) -> VideoBeats:
    """The beats of a frame of (channels, rows, columns) pixels, with channels in R, G, B order."""
    channels, rows, columns = planes.shape
    row_beats = -(-columns // lanes)
    stored_bits = 8 if feature.pixel_bits == 8 else 16
    pixels = np.zeros((rows, row_beats * lanes, channels), f"<u{stored_bits // 8}")
    for component, channel in enumerate(component_order(feature)):
        pixels[:, :columns, component] = planes[channel]
    data = as_bytes(pixels.reshape(rows * row_beats, lanes * channels), stored_bits)
    if feature.pixel_bits != stored_bits:
        bits = np.unpackbits(data.reshape(len(data), -1, 2), -1, feature.pixel_bits, "little")
        data = np.packbits(bits.reshape(len(data), -1), -1, "little")
    user, last = np.zeros((2, len(data)), bool)
    user[:1] = last[row_beats - 1 :: row_beats] = True
    return VideoBeats(data, user, last)
