"""Good and faulty video, with an account of what the core must make of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from lqpkit.depth import pixel_type
from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.registers import ADDRESS_BITS
from lqpkit_hw.results import ResultPort, result_ports
from lqpkit_hw.status import Fault, Status
from lqpkit_sim.comparison import compare_packet
from lqpkit_sim.frames import Frame, Host
from lqpkit_sim.player import play
from lqpkit_sim.recording import Recording, TimedPacket
from lqpkit_sim.script import ALL_PORTS, LAST, MARKS, Script

_SLVERR = 2
_SETTLING_CLOCKS = 8  # from the last status beat to the counters


@dataclass(frozen=True)
class _Good:
    frame: Frame
    model: Model


@dataclass(eq=False)
class _Epoch:
    """The time between two resets."""

    frames: list[_Good | Fault] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    delivered: int = 0  # frames that must come out; a reset may swallow the others


class Scenario:
    """Each method adds an event, with seeded random details. `run` plays and judges them all."""

    def __init__(self, model: Model, config: CoreConfig, seed: int, stalls: bool = True) -> None:
        if config.max_width <= config.lanes:
            raise InputError("a line cannot be cut short unless max-width is more than the lanes")
        self.model, self.config, self.rng = model, config, np.random.default_rng(seed)
        self.script = Script(seed if stalls else None)
        self.host = Host(model, config, self.script)
        self.tally: Counter[str] = Counter()  # frames sent and, after `run`, what became of them
        self._loaded, self._epochs = model, [_Epoch()]
        self._reads: list[tuple[int, str, int]] = []  # the step, the register and its due value
        self._refusals: list[int] = []
        self._last_beats = 0
        self._in_step = True  # the last frame ended properly, so stray beats are a new fault

    def good_frame(self) -> None:
        frame = self._frame()
        self.host.send(frame)
        self._expect(_Good(frame, self._loaded))

    def early_line_end(self) -> None:
        lines = self._lines(self._frame(least_beats=2))
        row = self._between(0, len(lines) - 1)
        lines[row] = lines[row][: self._between(1, len(lines[row]) - 1)]
        lines[row][-1, MARKS] |= LAST
        self._send_bad(np.concatenate(lines), Fault.EARLY_LINE_END)

    def late_line_end(self) -> None:
        lines = self._lines(self._frame())
        row = self._between(0, len(lines) - 1)
        extra = lines[-1][-1:].repeat(self._between(1, 2 * self.config.lanes + 9), axis=0)
        lines[row] = np.concatenate([lines[row], extra])
        lines[row][1:, MARKS] = 0
        lines[row][:-1, MARKS] &= np.uint32(LAST - 1)
        lines[row][-1, MARKS] = LAST
        self._send_bad(np.concatenate(lines), Fault.LATE_LINE_END)

    def early_frame_start(self) -> None:
        """A frame breaks off after any beat, and a good one starts."""
        frame = self._frame(least_beats=2)
        beats = np.concatenate(self._lines(frame))
        cut = beats[: self._between(1, len(beats) - 1)]
        if cut[-1, MARKS] & LAST:
            self._send_bad(cut, Fault.EARLY_FRAME_START)
            self.good_frame()
        else:
            self.host.send_beats(np.concatenate([cut, beats]), frames=2)
            self._expect(Fault.EARLY_FRAME_START)
            self._expect(_Good(frame, self._loaded))

    def missing_frame_start(self) -> None:
        self._stray(whole=True)

    def mid_frame_start(self) -> None:
        """The end of a frame: what a core sees that starts late, or whose frames run too long."""
        self._stray(whole=False)

    def bad_size(self) -> None:
        frame, side = self._frame(), self._between(0, 1)
        most = (self.config.max_height, self.config.max_width)[side]
        wrong = [0, self.model.min_size[side] - 1, *range(most + 1, 1 << 16)[:1], 0xFFFF]
        size = list(frame.size)
        size[side] = int(self.rng.choice([value for value in wrong if value != most]))
        self.host.set_frame(size[0], size[1])
        self._send_bad(self.host.beats(frame), Fault.BAD_SIZE)

    def reset(self, after: int | None = None) -> None:
        """A reset that many clocks after a frame is offered, by default at any of its clocks."""
        self.good_frame()
        if after is None:
            after = self._between(0, 2 * (self._last_beats + self.model.bins) + 100)
        if after:
            self.script.idle(after)
        self.host.reset(self._between(1, 2))
        self._epochs.append(_Epoch())
        self._in_step = True

    def long_stall(self, clocks: int | None = None) -> None:
        """Some or all of the sinks stop, while enough frames arrive to fill the core."""
        ports = ALL_PORTS if self._between(0, 1) else self._between(1, ALL_PORTS)
        self.script.stall(clocks or self._between(100, 3000), ports)
        for _ in range(4):
            self.good_frame()

    def unmapped_access(self) -> None:
        mapped = {register.address for register in self.host.writes.registers.values()}
        while (address := 4 * self._between(0, (1 << ADDRESS_BITS - 2) - 1)) in mapped:
            pass
        self._refusals += [self.script.read(address), self.script.write(address, 0xFFFF_FFFF)]
        self._epochs[-1].counters["bad_accesses"] += 2

    def reload(self, discard: bool | None = None) -> None:
        """Load other tables and thresholds, while a frame arrives that waits or is dropped."""
        discard = bool(self._between(0, 1)) if discard is None else discard
        self.good_frame()
        self.host.hold(discard=discard)
        self._loaded = _variant(self.model) if self._loaded is self.model else self.model
        frame = self._frame()
        self.host.set_frame(*frame.size, frame.region)
        self.host.send_beats(self.host.beats(frame), frames=not discard)
        if discard:
            self.tally.update(("sent", "dropped"))
            self._epochs[-1].counters["frames_dropped"] += 1
            self._in_step = False
            self.script.await_sent()
        else:
            self._expect(_Good(frame, self._loaded))
        self.host.write_model(self._loaded)

    def checkpoint(self) -> None:
        """Every frame so far must come out, and the counters must be right."""
        epoch = self._epochs[-1]
        self.host.await_results()
        self.script.idle(_SETTLING_CLOCKS)
        epoch.delivered = len(epoch.frames)
        for name in ("frames_started", "frames_finished", "frames_bad", "frames_dropped"):
            self._reads.append((self.host.read(name), name, epoch.counters[name]))
        due = epoch.counters["bad_accesses"] % (1 << 16)
        self._reads.append((self.host.read("bad_accesses"), "bad_accesses", due))

    def run(self, simulator: str = "cxxrtl") -> list[str]:
        """Add a good frame and a checkpoint, and play. Returns all that went wrong."""
        self.good_frame()
        self.checkpoint()
        recording = play(self.model, self.config, self.script, simulator)
        if recording.hang:
            return [recording.hang]
        self.tally["clocks"] = recording.last_clock
        ports = result_ports(self.model, self.config)
        wrong = [problem for port in ports for problem in self._judge_port(port, recording)]
        return [*wrong, *self._judge_registers(recording)]

    def _judge_port(self, port: ResultPort, recording: Recording) -> Iterator[str]:
        received: list[list[TimedPacket]] = [[] for _ in self._epochs]
        for packet in recording.packets[port.name]:
            received[packet.epoch].append(packet)
        for epoch, packets in zip(self._epochs, received, strict=True):
            if not epoch.delivered <= len(packets) <= len(epoch.frames):
                yield f"{port.name}: {len(packets)} packets for {len(epoch.frames)} frames"
            for number, (due, packet) in enumerate(zip(epoch.frames, packets, strict=False)):
                if isinstance(due, Fault):
                    if packet.status != Status(number % (1 << 16), due):
                        yield f"{port.name}: {packet.status} for {due.name} at {packet.clocks[-1]}"
                elif found := compare_packet(
                    due.model, self.config, port, due.frame, number, packet
                ):
                    yield str(found)
                self.tally["bad" if isinstance(due, Fault) else "good"] += port.first
            self.tally["lost to a reset"] += port.first * (len(epoch.frames) - len(packets))

    def _judge_registers(self, recording: Recording) -> Iterator[str]:
        for step, name, due in self._reads:
            if (found := recording.value(step)) != due:
                yield f"{name} reads {found} instead of {due} at {recording.clock(step)}"
        for step in self._refusals:
            if recording.response(step) != _SLVERR:
                yield f"an unmapped access is not refused at {recording.clock(step)}"

    def _between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def _frame(self, least_beats: int = 1) -> Frame:
        """Small, of any contrast from flat to full, and now and then with a region."""
        config, feature = self.config, self.model.features[0]
        rows, columns = self.model.min_size
        columns = max(columns, (least_beats - 1) * config.lanes + 1)
        spare = 6 + (2 * config.cells.size if config.cells else 0)
        rows = self._between(rows, min(rows + spare, config.max_height))
        columns = self._between(columns, min(columns + spare + 3 * config.lanes, config.max_width))
        levels, shape = 1 << self._between(0, feature.pixel_bits), (feature.channels, rows, columns)
        planes = self.rng.integers(0, levels, shape, pixel_type(feature.pixel_bits))
        self._last_beats = rows * -(-columns // config.lanes)
        if self._between(0, 3):
            return Frame(planes, f"frame {self.tally['sent']}")
        x, y, width, height = (self._between(0, side) for side in (columns, rows, columns, rows))
        return Frame(planes, f"frame {self.tally['sent']}", (x, y, width, height))

    def _lines(self, frame: Frame) -> list[np.ndarray]:
        self.host.set_frame(*frame.size, frame.region)
        return np.split(self.host.beats(frame), frame.size[0])

    def _stray(self, whole: bool) -> None:
        if not self._in_step:
            self.good_frame()
        beats = np.concatenate(self._lines(self._frame(least_beats=2)))
        beats[0, MARKS] &= LAST
        first = 0 if whole else self._between(1, len(beats) - 1)
        self._send_bad(beats[first:], Fault.MISSING_FRAME_START)

    def _send_bad(self, beats: np.ndarray, fault: Fault) -> None:
        self.host.send_beats(beats)
        self._expect(fault)

    def _expect(self, due: _Good | Fault) -> None:
        epoch, self._in_step = self._epochs[-1], isinstance(due, _Good)
        epoch.frames.append(due)
        epoch.counters.update(frames_started=1, frames_finished=1, frames_bad=not self._in_step)
        self.tally["sent"] += 1


def _variant(model: Model) -> Model:
    """A model of the same shape with other tables and thresholds."""
    bands = []
    for band in model.bands:
        assert isinstance(band.feature.tau, tuple)
        feature = replace(band.feature, tau=tuple(tau / 2 for tau in band.feature.tau))
        books = [replace(b, tables=tuple(np.roll(t, 1) for t in b.tables)) for b in band.codebooks]
        bands.append(replace(band, feature=feature, codebooks=tuple(books)))
    return Model(tuple(bands))
