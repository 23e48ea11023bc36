"""Plays a script in Amaranth's own simulator. It is the twin of bench.cc, clock for clock."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from amaranth.sim import Simulator

from lqpkit.model import Model
from lqpkit.progress import step as progress
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.ip import IpCore
from lqpkit_hw.results import ResultPort
from lqpkit_sim.fixed_memory import FixedMemory
from lqpkit_sim.recording import Trace, Watchdog, Waveform, stack_rows
from lqpkit_sim.script import CLOCK, LAST, MARKS, Op, Script, Step, beat_row, row_data, sink_bit


class Pins:
    """The core's ports by name. Each change of an input costs a pass over the design."""

    def __init__(self, core: IpCore, context: Any) -> None:
        self._core, self._context = core, context
        self._driven: dict[str, int] = {}

    def __getitem__(self, name: str) -> int:
        return self._context.get(getattr(self._core, name))

    def __setitem__(self, name: str, value: int) -> None:
        if self._driven.get(name) != value:
            self._driven[name] = value
            self._context.set(getattr(self._core, name), int(value))


class Source:
    def __init__(self, video: np.ndarray) -> None:
        self.video = video
        self.next = self.queued = self.stalls = 0
        self.valid = False

    def drive(self, pins: Pins, pause: int) -> None:
        if not self.valid and not pause and self.next < self.queued:
            row = self.video[self.next]
            pins["s_axis_tdata"] = row_data(row)
            pins["s_axis_tlast"], pins["s_axis_tuser"] = divmod(int(row[MARKS]), LAST)
            self.valid = True
        pins["s_axis_tvalid"] = self.valid

    def sample(self, pins: Pins, clock: int) -> bool:
        if not (self.valid and pins["s_axis_tready"]):
            self.stalls += self.valid
            return False
        self.video[self.next, CLOCK] = clock
        self.next, self.valid = self.next + 1, False
        return True


class Sink:
    def __init__(self, port: ResultPort) -> None:
        self.port, self.packets = port, 0
        self.rows: list[list[int]] = []

    def sample(self, pins: Pins, clock: int) -> bool:
        prefix = self.port.prefix
        if not (pins[f"{prefix}_tvalid"] and pins[f"{prefix}_tready"]):
            return False
        data, user, last = (pins[f"{prefix}_t{name}"] for name in ("data", "user", "last"))
        self.rows.append(beat_row(self.port.format.data_bits, data, user | last * LAST, clock))
        self.packets += last
        return True


class Registers:
    def __init__(self) -> None:
        self.address_taken = self.data_taken = False

    def drive(self, pins: Pins, step: Step) -> None:
        writing, reading = step.op == Op.WRITE, step.op in (Op.READ, Op.POLL)
        pins["s_axil_awaddr"] = pins["s_axil_araddr"] = step.address
        pins["s_axil_wdata"], pins["s_axil_wstrb"] = step.amount, 0xF
        pins["s_axil_awvalid"] = writing and not self.address_taken
        pins["s_axil_wvalid"] = writing and not self.data_taken
        pins["s_axil_arvalid"] = reading and not self.address_taken
        pins["s_axil_bready"], pins["s_axil_rready"] = writing, reading

    def sample(self, pins: Pins, step: Step) -> tuple[int, int] | None:
        """The data and the response, once the access has been answered."""
        writing = step.op == Op.WRITE
        self.address_taken |= bool(pins["s_axil_awready" if writing else "s_axil_arready"])
        self.data_taken |= writing and bool(pins["s_axil_wready"])
        if not pins["s_axil_bvalid" if writing else "s_axil_rvalid"]:
            return None
        self.address_taken = self.data_taken = False
        return (
            (0, pins["s_axil_bresp"]) if writing else (pins["s_axil_rdata"], pins["s_axil_rresp"])
        )


class Bench:
    """Each agent drives its inputs before a clock edge, and then samples what the edge will see."""

    def __init__(self, core: IpCore, script: Script) -> None:
        self.core, self.script = core, script
        self.source, self.registers = Source(script.video), Registers()
        self.sinks = [Sink(port) for port in core.core.ports]
        rdata = getattr(core, "m_axi_rdata", None)
        self.memory = None if rdata is None else FixedMemory(script, len(rdata))
        self.watchdog = Watchdog(script.patience)
        self.outcomes: list[tuple[int, int, int]] = []
        self.clock = self.step_clocks = self.stalled = self.stalled_until = 0

    async def run(self, context: Any) -> None:
        pins, steps = Pins(self.core, context), self.script.steps
        while len(self.outcomes) < len(steps) and not self.watchdog.hung:
            step = steps[len(self.outcomes)]
            self.drive(pins, step)
            self.sample(pins, step)
            await context.tick(self.core.domain)
            self.clock += 1

    def drive(self, pins: Pins, step: Step) -> None:
        pauses = int(self.script.pauses[self.clock % len(self.script.pauses)])
        held = pauses >> 1 | (self.stalled if self.clock < self.stalled_until else 0)
        if step.op == Op.RESET:
            self.source.next, self.source.valid = self.source.queued, False
            self.stalled_until, held = 0, -1
            for sink in self.sinks:
                sink.packets = 0
        pins["aresetn"] = step.op != Op.RESET
        self.source.drive(pins, pauses & 1)
        for number, sink in enumerate(self.sinks):
            pins[f"{sink.port.prefix}_tready"] = not held & sink_bit(number)
        self.registers.drive(pins, step)
        if self.memory:
            self.memory.perform(step)
            self.memory.drive(pins, self.clock)

    def sample(self, pins: Pins, step: Step) -> None:
        progress = self.source.sample(pins, self.clock)
        results = sum(sink.sample(pins, self.clock) for sink in self.sinks)
        results += bool(self.memory and self.memory.sample(pins, self.clock))
        self.step_clocks += 1
        if answer := self.finished(pins, step):
            self.outcomes.append((self.clock, *answer))
            self.step_clocks, progress = 0, True
        progress |= step.op in (Op.IDLE, Op.RESET) or self.clock < self.stalled_until
        self.watchdog.clock(progress, results > 0)

    def finished(self, pins: Pins, step: Step) -> tuple[int, int] | None:
        done = True
        match step.op:
            case Op.WRITE | Op.READ | Op.POLL:
                answer = self.registers.sample(pins, step)
                again = answer and step.op == Op.POLL and answer[0] & step.mask != step.amount
                return None if again else answer
            case Op.SEND:
                self.source.queued = step.amount
            case Op.STALL:
                self.stalled, self.stalled_until = step.mask, self.clock + 1 + step.amount
            case Op.AWAIT_SENT:
                done = self.source.next == self.source.queued
            case Op.AWAIT_PACKETS:
                done = min(sink.packets for sink in self.sinks) >= step.amount
            case Op.IDLE | Op.RESET:
                done = self.step_clocks >= step.amount
        return (0, 0) if done else None


def play(model: Model, config: CoreConfig, script: Script, waveform: Waveform | None) -> Trace:
    with progress("Simulating in Amaranth"):
        bench = Bench(IpCore(model, config), script)
        simulator = Simulator(bench.core)
        simulator.add_clock(10e-9, domain=bench.core.domain)
        simulator.add_testbench(bench.run)
        with simulator.write_vcd(str(waveform.path)) if waveform else nullcontext():
            simulator.run()
    beats = [stack_rows(sink.rows, sink.port.format.data_bits) for sink in bench.sinks]
    outcomes = np.array(bench.outcomes, np.int64)
    return Trace(beats, bench.source.video[:, CLOCK], outcomes, bench.source.stalls)
