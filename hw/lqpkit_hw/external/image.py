"""What the host writes into external memory."""

import zlib
from dataclasses import dataclass

import numpy as np

from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit_hw.config import MEMORY_ADDRESS_BITS, MEMORY_ALIGNMENT, has_direct_table


@dataclass(frozen=True)
class PlacedTable:
    """The code of pattern p is the little-endian number at byte `offset + p * code_bytes`."""

    band: int
    half: int
    offset: int
    entries: int
    words: int

    @property
    def code_bytes(self) -> int:
        return 1 if self.words <= 256 else 2

    @property
    def size(self) -> int:
        """Bytes, with the zeros that pad it."""
        return -(-self.entries * self.code_bytes // MEMORY_ALIGNMENT) * MEMORY_ALIGNMENT


def memory_layout(model: Model) -> list[PlacedTable]:
    """Every direct table, band by band and half by half."""
    tables: list[PlacedTable] = []
    for index, band in enumerate(model.bands):
        feature = band.feature
        for half in range(feature.halves if has_direct_table(feature) else 0):
            offset = sum(table.size for table in tables)
            tables.append(
                PlacedTable(index, half, offset, feature.possible_patterns, feature.words)
            )
    return tables


def memory_size(model: Model) -> int:
    return sum(table.size for table in memory_layout(model))


def memory_image(model: Model) -> np.ndarray:
    """The bytes that must lie at the core's base address."""
    image = np.zeros(memory_size(model), np.uint8)
    for table in memory_layout(model):
        codes = image[table.offset :][: table.size].view(f"<u{table.code_bytes}")
        codes[: table.entries] = model.bands[table.band].codebooks[table.half].tables[0]
    return image


def memory_checksum(image: np.ndarray) -> int:
    """The CRC-32 of zlib, gzip and U-Boot."""
    return zlib.crc32(image.data)


def check_fit(
    model: Model,
    base: int,
    capacity: int = 1 << MEMORY_ADDRESS_BITS,
    memory: str = "the address space",
) -> None:
    if base + (size := memory_size(model)) > capacity:
        raise InputError(
            f"the tables take {size / 2**20:.1f} MiB from address {base:#x}, but {memory} ends at "
            f"{capacity / 2**20:g} MiB; learn a smaller table, or use --coder cascade"
        )
