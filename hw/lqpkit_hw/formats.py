"""How results lie in a stream's beats, in both directions, for hosts and test benches.

Each port sends one packet a frame: the data beats, then a status beat with TLAST. TUSER bit 0
marks the packet's first beat and bit 1 the first data beat of each row.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from lqpkit.codebook import Band
from lqpkit_hw.status import STATUS_BITS, Status

FRAME_START, ROW_START = 1 << 0, 1 << 1
MARKER_BITS = 2


@dataclass(frozen=True, eq=False)
class Packet:
    data: np.ndarray  # (beats, bytes) uint8, least significant byte first
    user: np.ndarray  # (beats,) uint32

    @property
    def status(self) -> Status:
        return Status.from_word(int.from_bytes(self.data[-1, : STATUS_BITS // 8], "little"))


class Format(ABC):
    """The layout of one kind of result. Sizes are those of the whole frame, at octave 0."""

    flag_bits = 0  # TUSER bits above the markers

    @property
    @abstractmethod
    def used_bits(self) -> int: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """The layout in a sentence or two, for the datasheet."""

    @abstractmethod
    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
        """(rows, beats, bytes) of data, and the flags of a row's beats."""

    @abstractmethod
    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        """The array in (beats, bytes) of data, without padding or the status beat."""

    @property
    def data_bits(self) -> int:
        """TDATA is a power of two wide, as DMA engines like it."""
        return max(STATUS_BITS, 1 << (self.used_bits - 1).bit_length())

    @property
    def user_bits(self) -> int:
        return MARKER_BITS + self.flag_bits

    def encode(self, array: np.ndarray, status: Status) -> Packet:
        """The packet that the core must send for the model's `array`."""
        rows, flags = self.to_rows(array)
        row_count, row_beats, used = rows.shape
        data = np.zeros((row_count * row_beats + 1, self.data_bits // 8), np.uint8)
        data[:-1, :used] = rows.reshape(-1, used)
        data[-1, : STATUS_BITS // 8] = as_bytes(np.array([status.to_word()]), STATUS_BITS)
        user = np.zeros(len(data), np.uint32)
        row_users = user[:-1].reshape(row_count, row_beats)
        row_users[:] = flags << MARKER_BITS
        row_users[:, :1] |= ROW_START
        user[0] |= FRAME_START
        return Packet(data, user)

    def decode(self, packet: Packet, height: int, width: int) -> np.ndarray:
        """The array in a good frame's packet. TUSER is not needed."""
        return self.from_beats(packet.data[:-1, : self.used_bits // 8], height, width)


def as_bytes(values: np.ndarray, bits: int) -> np.ndarray:
    """Spread the last axis into little-endian bytes."""
    return np.ascontiguousarray(values, f"<u{bits // 8}").view(np.uint8)


def from_bytes(data: np.ndarray, bits: int) -> np.ndarray:
    return np.ascontiguousarray(data).view(f"<u{bits // 8}")


@dataclass(frozen=True)
class HistogramFormat(Format):
    bins: int
    used_bits = 32

    @property
    def description(self) -> str:
        return f"{self.bins} beats, each one 32-bit count, from bin 0 upwards."

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, int]:
        return as_bytes(array[None, :, None], self.used_bits), 0

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        return from_bytes(data, self.used_bits)[:, 0].astype(np.int64)


class LaneFormat(Format):
    """A field for each lane, channel and half, in image coordinates, with a flag for each lane."""

    def __init__(self, band: Band, lanes: int, field_bits: int, field: str) -> None:
        self.band, self.lanes, self.field_bits, self._field = band, lanes, field_bits, field
        self.flag_bits = lanes
        self._first_lane = band.feature.shape.margins.left % lanes

    @property
    def used_bits(self) -> int:
        return self.lanes * self.band.feature.channels * self.band.feature.halves * self.field_bits

    @property
    def description(self) -> str:
        feature = self.band.feature
        return (
            f"From the low bits: {self.lanes} lanes of {feature.channels} channels of "
            f"{feature.halves} halves, each {self.field_bits} bits holding {self._field}. Column x "
            f"is in lane x mod {self.lanes}. TUSER bit {MARKER_BITS} + j is set where lane j has "
            "a pattern; other lanes are zero, and beats without any are left out."
        )

    def _spread(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lay out (channels, halves, rows, columns, bytes)."""
        rows, columns = fields.shape[2:4]
        padding = (self._first_lane, -(self._first_lane + columns) % self.lanes)
        by_pixel = fields.transpose(2, 3, 0, 1, 4).reshape(rows, columns, -1)
        data = np.pad(by_pixel, ((0, 0), padding, (0, 0))).reshape(rows, -1, self.used_bits // 8)
        valid = np.pad(np.ones(columns, np.uint32), padding).reshape(-1, self.lanes)
        return data, valid @ (1 << np.arange(self.lanes, dtype=np.uint32))

    def _gather(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        feature, octave = self.band.feature, self.band.octave
        window_rows, window_columns = feature.shape.window
        rows, columns = (height >> octave) - window_rows + 1, (width >> octave) - window_columns + 1
        by_pixel = data.reshape(rows, -1, feature.channels, feature.halves, self.field_bits // 8)
        return by_pixel[:, self._first_lane :][:, :columns].transpose(2, 3, 0, 1, 4)


class CodeFormat(LaneFormat):
    def __init__(self, band: Band, lanes: int) -> None:
        super().__init__(band, lanes, 8 if band.feature.words <= 256 else 16, "a code")

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._spread(as_bytes(array[..., None], self.field_bits))

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        return from_bytes(self._gather(data, height, width), self.field_bits)[..., 0]


class PatternFormat(LaneFormat):
    """Its array is `Model.digits`."""

    def __init__(self, band: Band, lanes: int) -> None:
        self._digit_bits = (band.feature.radix - 1).bit_length()
        self._pattern_bits = self._digit_bits * band.feature.digits
        field = f"a pattern's {self._digit_bits}-bit digits, digit 0 lowest"
        super().__init__(band, lanes, -(-self._pattern_bits // 8) * 8, field)

    def to_rows(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bits = np.unpackbits(array[..., None], -1, self._digit_bits, "little")
        return self._spread(np.packbits(bits.reshape(*array.shape[:-1], -1), -1, "little"))

    def from_beats(self, data: np.ndarray, height: int, width: int) -> np.ndarray:
        bits = np.unpackbits(self._gather(data, height, width), -1, self._pattern_bits, "little")
        digits = bits.reshape(*bits.shape[:-1], -1, self._digit_bits)
        return np.packbits(digits, -1, "little")[..., 0]
