"""The self-test's frames and signature, in software. `gateware` makes the same from these rules."""

import numpy as np

from lqpkit.feature import Feature
from lqpkit_hw.formats import Packet
from lqpkit_hw.video import component_order

# PRBS-31: a bit is the sum of those 31 and 28 places before it, and so also of those twice as far.
FAR, NEAR = 31, 28
SEED = 0x5A3C_96E1

# Bands of rows lose so many top bits of their noise: strong, weak, near the thresholds, and flat.
BAND_BITS = 3
BITS_LOST = (0, 3, 4, 16)

SIGNATURE_POLYNOMIAL = 0xEDB8_8320  # that of CRC-32, reflected


def noise(length: int) -> np.ndarray:
    bits = np.zeros(max(length, FAR), np.uint8)
    bits[:FAR] = SEED >> np.arange(FAR) & 1
    known = FAR
    while known < length:
        spread = 1 << (known // FAR).bit_length() - 1
        count = min(NEAR * spread, length - known)
        far, near = bits[known - FAR * spread :], bits[known - NEAR * spread :]
        bits[known : known + count] = far[:count] ^ near[:count]
        known += count
    return bits[:length]


def kept_bits(pixel_bits: int) -> list[int]:
    """The mask of each band."""
    return [((1 << pixel_bits) - 1) >> lost for lost in BITS_LOST]


def pattern_frames(feature: Feature, lanes: int, count: int, height: int, width: int) -> np.ndarray:
    """(frames, channels, rows, columns)."""
    shape = (count, height, -(-width // lanes) * lanes, feature.channels, feature.pixel_bits)
    bits = noise(int(np.prod(shape))).reshape(shape)
    pixels = np.packbits(bits, -1, "little").view("<u1" if feature.pixel_bits == 8 else "<u2")
    bands = (height - 2 - np.arange(height) >> BAND_BITS) % len(BITS_LOST)
    masks = np.array(kept_bits(feature.pixel_bits), pixels.dtype)[bands]
    components = pixels[:, :, :width, :, 0] & masks[:, None, None]
    return components[..., np.argsort(component_order(feature))].transpose(0, 3, 1, 2)


def signature(packets: list[Packet]) -> int:
    """Each beat is folded to a word, which enters a shift register with feedback.

    The words of a beat are TUSER with TLAST on top, then those of TDATA. Word n is turned left by
    n bits, so that equal words do not cancel.
    """
    state = 0
    for packet in packets:
        folded = packet.user.astype(np.uint64)
        folded[-1] |= 1 << 31
        for position, words in enumerate(packet.data.view("<u4").T, 1):
            turned = words.astype(np.uint64) << position % 32
            folded ^= turned & 0xFFFF_FFFF | turned >> 32
        for word in folded.tolist():
            state = state >> 1 ^ (state & 1) * SIGNATURE_POLYNOMIAL ^ word
    return state
