"""The host's end of the protocol: requests that are repeated until their reply arrives intact."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lqpkit.errors import CheckFailed, InputError, require_range
from lqpkit_boards import protocol
from lqpkit_boards.protocol import ACCESS, CRC_BYTES, FLAG, TRAILER, Channel

ATTEMPTS, ATTEMPTS_TO_OPEN = 12, 7
SLACK_SECONDS = 0.25  # for USB and the operating system, beyond a packet's time on the line
BACKOFF = 1.2
STUCK_SECONDS = 10.0
_LONGEST_REPLY = 2048  # bytes on the line


@dataclass(frozen=True)
class Reply:
    data: bytes
    taken: int  # bytes of the payload
    flag: bool


class Connection:
    """Opening one resets the board's core. `repeats` counts the requests that were sent again."""

    def __init__(self, port: str, baud: int = protocol.BAUD) -> None:
        require_range("baud", baud, *protocol.BAUD_RANGE)
        self._line = _open_port(port, baud)
        self._name, self._baud = port, baud
        # A reply that an earlier host left behind is then unlikely to pass for ours.
        self._sequence = random.randrange(256)
        self._received, self._round_trip = b"", 0.0
        self.repeats = 0
        try:
            self.request(Channel.OPEN)
            status = self.status()
        except BaseException:
            self.close()
            raise
        self.largest_payload = protocol.largest_payload(status.buffer_bits)
        self.clock_mhz: float = status.clock_khz / 1000

    def close(self) -> None:
        self._line.close()

    def status(self, ports: int = 0) -> Any:
        data, layout = self.request(Channel.STATUS).data, protocol.status_layout(ports)
        if data[:1] != bytes([protocol.VERSION]):
            raise CheckFailed("the board was built by another version of lqpkit; build it again")
        return layout.from_bits(int.from_bytes(data[: layout.size // 8], "little"))

    def request(self, channel: int, payload: bytes = b"") -> Reply:
        self._sequence = (self._sequence + 1) % 256
        framed = protocol.frame(bytes([self._sequence, channel]) + payload)
        wait = SLACK_SECONDS + (len(framed) + _LONGEST_REPLY) * 10 / self._baud
        wait += 2 * self._round_trip
        opening = channel == Channel.OPEN
        for attempt in range(ATTEMPTS_TO_OPEN if opening else ATTEMPTS):
            self.repeats += attempt > 0
            if reply := self._attempt(framed, len(payload), wait * BACKOFF**attempt):
                return reply
        if opening:
            raise CheckFailed(
                f"no board answers on {self._name} at {self._baud:,} baud; check the port, and "
                "that the board holds a bitstream from `lqpkit build` with the same --baud"
            )
        raise CheckFailed(
            f"the link on {self._name} failed: {ATTEMPTS} tries brought no intact reply; check "
            "the cable, or build with a lower --baud"
        )

    def send(self, channel: int, payload: bytes) -> Reply:
        """Repeat what the channel does not take, for as long as it takes anything."""
        watch = Watchdog()
        while (reply := self.request(channel, payload)).taken < len(payload):
            payload = payload[reply.taken :]
            watch.note(reply.taken)
        return reply

    def _attempt(self, framed: bytes, payload_bytes: int, seconds: float) -> Reply | None:
        start, size = time.monotonic(), TRAILER.size // 8
        try:
            self._line.write(framed)
            for packet in self._packets(start + seconds):
                trailer = TRAILER.from_bits(int.from_bytes(packet[-size:], "little"))
                echo = protocol.frame(packet) == framed
                if echo or len(packet) < size or trailer.sequence != self._sequence:
                    continue
                if not trailer.opened:
                    raise CheckFailed("the board was reset while it was in use; run again")
                self._round_trip = time.monotonic() - start
                taken = payload_bytes + CRC_BYTES - trailer.unread
                return Reply(packet[:-size], taken, bool(trailer.flag))
        except OSError as error:
            raise CheckFailed(f"the link on {self._name} failed: {error}") from error
        return None

    def _packets(self, deadline: float) -> Iterator[bytes]:
        while time.monotonic() < deadline:
            self._received += self._line.read(max(1, self._line.in_waiting))
            *bodies, self._received = self._received.split(bytes([FLAG]))
            yield from filter(None, map(protocol.unframe, bodies))


class Watchdog:
    """For a board that answers but gets nowhere."""

    def __init__(self) -> None:
        self._last_progress = time.monotonic()

    def note(self, progress: int) -> None:
        if progress:
            self._last_progress = time.monotonic()
        elif time.monotonic() - self._last_progress > STUCK_SECONDS:
            raise CheckFailed("the board answers, but its core has stopped; try a lower --clock")


class RegisterBus:
    """The driver's `Bus`. Writes to one register are gathered into a packet until `flush`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._address, self._width = 0, 1  # the bytes of the largest value
        self._values: list[int] = []

    def read(self, address: int) -> int:
        self.flush()
        return int.from_bytes(self._access({"address": address, "read": 1}, b""), "little")

    def write(self, address: int, value: int) -> None:
        width = max(self._width, -(-value.bit_length() // 8))
        size = ACCESS.size // 8 + (len(self._values) + 1) * width
        if address != self._address or size > self._connection.largest_payload:
            self.flush()
        self._address, self._width = address, max(self._width, -(-value.bit_length() // 8))
        self._values.append(value)

    def flush(self) -> None:
        values, width = self._values, self._width
        self._values, self._width = [], 1
        if values:
            words = np.array(values, ">u4")[:, None].view(np.uint8)[:, -width:]
            self._access({"address": self._address, "extra_bytes": width - 1}, words.tobytes())

    def _access(self, access: dict[str, int], words: bytes) -> bytes:
        payload = ACCESS.const(access).as_bits().to_bytes(ACCESS.size // 8) + words
        reply = self._connection.request(Channel.REGISTERS, payload)
        if reply.flag or reply.taken != len(payload):
            raise CheckFailed(f"the core refused an access to register {access['address']:#x}")
        return reply.data


def _open_port(port: str, baud: int) -> Any:
    try:
        from serial import Serial
        from serial.tools.list_ports import comports
    except ImportError:
        raise InputError("pyserial is not installed; lqpkit's `boards` extra brings it") from None
    try:
        line = Serial(port, baud, timeout=0.02, write_timeout=STUCK_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        found = ", ".join(sorted(known.device for known in comports())) or "none"
        cause = getattr(error, "strerror", None) or f"{port}: {error}"
        raise InputError(f"{cause} (serial ports here: {found})") from error
    with suppress(AttributeError, NotImplementedError, ValueError):
        line.set_low_latency_mode(True)  # or else FTDI chips sit on each reply for 16 ms
    return line
