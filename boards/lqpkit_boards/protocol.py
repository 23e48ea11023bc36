"""The serial protocol, as both ends see it.

The host asks and the board answers, one packet at a time. On the line a packet is followed by its
CRC-32 and framed as in HDLC, so a receiver finds the next packet after any damage.

    request:  sequence, channel, payload
    reply:    data, `TRAILER`

The board acts on a request only once its CRC has passed. If the sequence number is that of the
request before, it just repeats its reply, so the host may send anything again.
"""

import zlib
from enum import IntEnum

from amaranth.hdl import signed
from amaranth.lib import data

VERSION = 1
BAUD = 1_000_000
BAUD_RANGE = (1200, 50_000_000)
FLAG, ESCAPE, FLIP = 0x7E, 0x7D, 0x20
CRC_BYTES = 4


class Channel(IntEnum):
    OPEN = 0  # resets the core; no other channel works before it
    STATUS = 1  # answers with `status_layout`
    REGISTERS = 2  # takes `ACCESS` and then the words to write, or answers with the word read
    SOURCE = 3  # takes `FRAMES`, and starts them
    MEMORY = 4  # takes the next bytes of the external memory's image
    MEMORY_TAG = 5  # takes four bytes and rewinds `MEMORY`, or answers with the last four it took
    VIDEO = 8  # takes pixels; `VIDEO + n` answers with what result port n has ready


TRAILER = data.StructLayout(
    {
        "unread": 16,  # what the channel did not take of the payload, plus `CRC_BYTES`
        "sequence": 8,
        "opened": 1,  # falls when the board is reset
        "flag": 1,  # a register access was refused, or a frame's results have ended
        "padding": 6,
    }
)

# This and the words after it go high byte first, so that small words can be cut short.
ACCESS = data.StructLayout({"address": 12, "extra_bytes": 2, "read": 1, "padding": 1})

# Sizes are given less 2, so that counting down makes the sign bit mark the last one.
FRAMES = data.StructLayout({"beats": signed(16), "rows": signed(19), "frames": 4, "generated": 1})


def status_layout(ports: int) -> data.StructLayout:
    """The fields after `done` are those of a self-test, and are steady once it is set."""
    return data.StructLayout(
        {
            "version": 8,
            "buffer_bits": 8,
            "clock_khz": 24,
            "done": 8,
            "clocks": 32,
            "stalls": 32,
            "signatures": data.ArrayLayout(32, ports),
        }
    )


def largest_payload(buffer_bits: int) -> int:
    """The board counts a payload and its CRC in `buffer_bits`."""
    return (1 << buffer_bits) - 2 * CRC_BYTES


def frame(packet: bytes) -> bytes:
    body = packet + zlib.crc32(packet).to_bytes(CRC_BYTES, "little")
    for special in ESCAPE, FLAG:
        body = body.replace(bytes([special]), bytes([ESCAPE, special ^ FLIP]))
    return bytes([FLAG]) + body + bytes([FLAG])


def unframe(body: bytes) -> bytes | None:
    """The packet in the bytes between two flags, unless it is damaged."""
    for special in FLAG, ESCAPE:
        body = body.replace(bytes([ESCAPE, special ^ FLIP]), bytes([special]))
    packet, crc = body[:-CRC_BYTES], body[-CRC_BYTES:]
    return packet if zlib.crc32(packet).to_bytes(CRC_BYTES, "little") == crc else None
