"""What a simulator saw while it played a script."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from lqpkit.files import PathLike
from lqpkit_hw.formats import Packet
from lqpkit_hw.results import ResultPort
from lqpkit_sim.script import CLOCK, LAST, MARKS, Op, Script, row_words

# Results that never end are a hang too: this many times `Script.patience` without other progress.
RUNAWAY_FACTOR = 100
TRACED_CLOCKS = 5000  # every signal is traced, at tens of kilobytes a clock


@dataclass(frozen=True)
class Waveform:
    """A VCD file to write. The compiled simulator keeps only the `clocks` that are asked for."""

    path: Path
    clocks: range

    @classmethod
    def at(cls, path: PathLike | None, clock: int = 0) -> "Waveform | None":
        """A file, if there is a path, with what led up to a clock or with the start of the run."""
        first = max(0, clock - TRACED_CLOCKS * 9 // 10)
        return cls(Path(path), range(first, first + TRACED_CLOCKS)) if path else None


@dataclass(frozen=True, eq=False)
class Trace:
    """A back end's raw result. Beats are rows, as in `lqpkit_sim.script`."""

    beats: Sequence[np.ndarray]  # for each port
    sent: np.ndarray  # the clock in which each video beat was taken, or 0
    steps: np.ndarray  # (steps that finished, 3): the clock, and AXI-Lite's data and response
    input_stalls: int


def stack_rows(rows: list[list[int]], data_bits: int) -> np.ndarray:
    return np.array(rows, np.uint32).reshape(-1, row_words(data_bits))


class Watchdog:
    """Progress is a beat of video taken, a step finished, or a wait that the script asked for."""

    def __init__(self, patience: int) -> None:
        self._patience, self._still, self._waited = patience, 0, 0

    def clock(self, progress: bool, results: bool) -> None:
        self._waited = 0 if progress else self._waited + 1
        self._still = 0 if progress or results else self._still + 1

    @property
    def hung(self) -> bool:
        return self._still > self._patience or self._waited > self._patience * RUNAWAY_FACTOR


@dataclass(frozen=True, eq=False)
class TimedPacket(Packet):
    clocks: np.ndarray  # when each beat was taken
    epoch: int  # how many resets came before it, not counting the one that starts a script


class Recording:
    """`packets` has each port's whole packets, by name. `hang` says where a run got stuck."""

    def __init__(self, script: Script, ports: Sequence[ResultPort], trace: Trace) -> None:
        self.input_stalls, self.sent, self._steps = trace.input_stalls, trace.sent, trace.steps
        done = len(trace.steps)
        resets = trace.steps[[step.op == Op.RESET for step in script.steps[:done]], 0]
        self.packets = {
            port.name: _packets(beats, port.format.data_bits // 8, resets)
            for port, beats in zip(ports, trace.beats, strict=True)
        }
        self.hang = None if done == len(script.steps) else _hang(script, done)

    def clock(self, step: int) -> int:
        """When a step finished."""
        return int(self._steps[step, 0])

    def value(self, step: int) -> int:
        """What a read returned."""
        return int(self._steps[step, 1])

    def response(self, step: int) -> int:
        """BRESP or RRESP: 0 is OKAY, 2 SLVERR and 3 DECERR."""
        return int(self._steps[step, 2])

    @property
    def last_clock(self) -> int:
        """When the last beat went in or the last whole packet came out."""
        ends = [packets[-1].clocks[-1] for packets in self.packets.values() if packets]
        return int(max([self.sent.max(initial=0), *ends]))


def _packets(beats: np.ndarray, data_bytes: int, resets: np.ndarray) -> list[TimedPacket]:
    data, clocks = beats.view(np.uint8)[:, :data_bytes], beats[:, CLOCK]
    user, last = beats[:, MARKS] & (LAST - 1), beats[:, MARKS] >= LAST
    # A reset cuts a packet off, and what came before it is never completed.
    cuts = np.searchsorted(clocks, resets.astype(np.uint32))
    edges = np.union1d(np.flatnonzero(last) + 1, [0, *cuts]).tolist()
    epochs = np.searchsorted(cuts, edges[:-1], side="right") - 1
    return [
        TimedPacket(data[start:end], user[start:end], clocks[start:end], int(epoch))
        for (start, end), epoch in zip(pairwise(edges), epochs, strict=True)
        if last[end - 1]
    ]


def _hang(script: Script, number: int) -> str:
    step = script.steps[number]
    awaited = {
        Op.POLL: f"register {step.address:#x} to read {step.amount:#x}",
        Op.AWAIT_SENT: "the core to take its input",
        Op.AWAIT_PACKETS: f"the results of {step.amount} frames",
    }.get(step.op, f"a response from register {step.address:#x}")
    return f"the core hung while the bench waited for {awaited}"
