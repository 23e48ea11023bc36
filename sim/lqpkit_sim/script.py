"""A run, described once for every simulator.

Steps run one after another. `send` only queues its beats, so the video flows while later steps
use the registers, and frames can follow each other without a gap.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lqpkit_sim.memory import Memory

# A beat is a row of 32-bit words: TDATA, then the marks (TUSER, with TLAST on top), then the
# clock in which it was taken.
MARKS, CLOCK = -2, -1
LAST = 1 << 31
SINK_BITS = 31  # in a word of pauses, bit 0 is the source's and the sinks share the others
PAUSE_PERIOD = 16381  # a prime, so that the pattern never keeps step with lines or frames
ALL_PORTS = (1 << SINK_BITS) - 1


class Op(IntEnum):
    SEND = 0
    WRITE = 1
    READ = 2
    POLL = 3
    AWAIT_SENT = 4
    AWAIT_PACKETS = 5
    IDLE = 6
    STALL = 7
    RESET = 8
    STORE = 9
    FAIL_READS = 10


class Step(NamedTuple):
    op: Op
    amount: int = 0  # a register's value, or a number of beats, packets or clocks
    address: int = 0
    mask: int = 0


class Script:
    """Starts with a reset. With a `seed`, the source leaves gaps and the sinks hold results back.

    The run is a hang if nothing moves for `patience` clocks while a step waits.
    """

    def __init__(
        self, seed: int | None = None, patience: int = 50_000, memory: Memory | None = None
    ) -> None:
        self.memory = memory or Memory()
        self.memory_images: list[np.ndarray] = []
        self.steps: list[Step] = []
        self.pauses = np.zeros(1, np.uint32) if seed is None else random_pauses(seed)
        self.patience = patience
        self._videos: list[np.ndarray] = []
        self.beat_count = 0
        self.reset(4)

    @property
    def video(self) -> np.ndarray:
        """A new array of all the beats."""
        return np.concatenate(self._videos or [np.zeros((0, 3), np.uint32)])

    def send(self, beats: np.ndarray) -> int:
        """Queue whole lines, from `beat_rows`. Returns the number of the first beat."""
        if not beats[-1, MARKS] & LAST:
            raise ValueError("the last beat of a send must end a line")
        self._videos.append(beats)
        self.beat_count += len(beats)
        self._add(Op.SEND, self.beat_count)
        return self.beat_count - len(beats)

    def write(self, address: int, value: int) -> int:
        """Like `read`, returns the step's number, by which a `Recording` gives the response."""
        return self._add(Op.WRITE, value, address)

    def read(self, address: int) -> int:
        return self._add(Op.READ, 0, address)

    def poll(self, address: int, value: int, mask: int = 0xFFFF_FFFF) -> int:
        """Read a register until its bits under `mask` are `value`."""
        return self._add(Op.POLL, value, address, mask)

    def await_sent(self) -> int:
        return self._add(Op.AWAIT_SENT)

    def await_packets(self, count: int) -> int:
        """Wait until every port has sent that many packets since the last reset."""
        return self._add(Op.AWAIT_PACKETS, count)

    def idle(self, clocks: int) -> int:
        return self._add(Op.IDLE, clocks)

    def stall(self, clocks: int, ports: int = ALL_PORTS) -> int:
        """The sinks in the bit mask `ports` take nothing for a while. Later steps go on at once."""
        return self._add(Op.STALL, clocks, mask=ports)

    def reset(self, clocks: int = 1, *, memory_too: bool = False) -> int:
        """Reset the core, and forget the beats that are still queued."""
        return self._add(Op.RESET, clocks, mask=memory_too)

    def store(self, image: np.ndarray, base: int) -> int:
        """Make these bytes the contents of the external memory."""
        self.memory_images.append(image)
        return self._add(Op.STORE, len(self.memory_images) - 1, base)

    def fail_reads(self, count: int) -> int:
        """The memory answers that many of the next reads with SLVERR."""
        return self._add(Op.FAIL_READS, count)

    def _add(self, op: Op, amount: int = 0, address: int = 0, mask: int = 0) -> int:
        self.steps.append(Step(op, int(amount), int(address), int(mask)))
        return len(self.steps) - 1


def beat_rows(data: np.ndarray, user: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Beats from (beats, bytes) of TDATA, least significant first, and their TUSER and TLAST."""
    rows = np.zeros((len(data), row_words(8 * data.shape[1])), np.uint32)
    rows.view(np.uint8)[:, : data.shape[1]] = data
    rows[:, MARKS] = last
    rows[:, MARKS] *= np.uint32(LAST)
    rows[:, MARKS] |= user.astype(np.uint32)
    return rows


def row_words(data_bits: int) -> int:
    return -(-data_bits // 32) + 2


def row_data(row: np.ndarray) -> int:
    return int.from_bytes(row[:MARKS].tobytes(), "little")


def beat_row(data_bits: int, data: int, marks: int, clock: int) -> list[int]:
    words = range(row_words(data_bits) - 2)
    return [*(data >> 32 * word & 0xFFFF_FFFF for word in words), marks, clock]


def sink_bit(port: int) -> int:
    """A port's bit in the mask of `Script.stall`. In a word of pauses it is one higher."""
    return 1 << port % SINK_BITS


def random_pauses(seed: int) -> np.ndarray:
    """Spells of full speed, of scattered pauses and of dead stops, which fill every queue."""
    rng = np.random.default_rng(seed)
    pauses = np.zeros(PAUSE_PERIOD, np.uint32)
    for bit in range(1 + SINK_BITS):
        rates = rng.choice([0, 0.1, 0.5, 1], PAUSE_PERIOD // 8, p=[0.65, 0.2, 0.1, 0.05])
        spells = np.resize(rates.repeat(rng.geometric(1 / 48, len(rates))), PAUSE_PERIOD)
        pauses |= (rng.random(PAUSE_PERIOD) < spells).astype(np.uint32) << bit
    return pauses
