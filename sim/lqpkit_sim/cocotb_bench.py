"""The cocotb test that plays a script with cocotbext-axi's source, sinks and AXI-Lite master.

It runs inside Icarus or Verilator, in a folder that `cocotb_runner` has prepared. An X on a valid
output fails it.
"""

import logging
import pickle
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First, RisingEdge
from cocotb.utils import get_sim_steps, get_sim_time
from cocotbext import axi

from lqpkit_sim.cocotb_job import JOB_FILE, TRACE_FILE, Job
from lqpkit_sim.cocotb_memory import CocotbMemory
from lqpkit_sim.recording import Trace, Watchdog, stack_rows
from lqpkit_sim.script import CLOCK, LAST, MARKS, Op, Step, beat_row, row_data, sink_bit

PERIOD_NS = 10


class Bench:
    def __init__(self, dut: Any, job: Job) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.dut, self.script, self.ports = dut, job.script, job.ports
        self.video = job.script.video
        self.period = get_sim_steps(PERIOD_NS, "ns")
        self.next = self.queued = self.stalls = self.stalled = self.stalled_until = 0
        self.outcomes: list[tuple[int, int, int]] = []
        self.rows: list[list[list[int]]] = [[] for _ in job.ports]
        self.packets = [0] * len(job.ports)

        timing = dut.aclk, dut.aresetn, False
        bus = axi.AxiStreamBus.from_prefix
        self.source = axi.AxiStreamSource(bus(dut, "s_axis"), *timing, byte_lanes=1)
        self.sinks = [axi.AxiStreamSink(bus(dut, p), *timing, byte_lanes=1) for p, _ in job.ports]
        self.master = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), *timing)
        self.source.set_pause_generator(self.pauses(1))
        for number, sink in enumerate(self.sinks):
            sink.set_pause_generator(self.pauses(sink_bit(number) << 1))
        external = hasattr(dut, "m_axi_rdata")
        self.memory = CocotbMemory(dut, self.script, self.pauses) if external else None
        if self.script.pauses.any():
            write, read = self.master.write_if, self.master.read_if
            channels = write.aw_channel, write.w_channel, write.b_channel, read.r_channel
            for number, channel in enumerate(channels):
                channel.set_pause_generator(self.pauses(1 << 31 - number, stalls=False))

    @property
    def clock(self) -> int:
        """Taken from the time, since tasks wake at an edge in no fixed order."""
        return int(get_sim_time()) // self.period

    def pauses(self, bit: int, stalls: bool = True) -> Iterator[bool]:
        pauses = self.script.pauses.tolist()
        for clock in count():
            stalled = self.stalled << 1 if stalls and self.clock < self.stalled_until else 0
            yield bool((pauses[clock % len(pauses)] | stalled) & bit)

    async def play(self) -> None:
        for step in self.script.steps:
            data, response = await self.perform(step)
            self.outcomes.append((self.clock, data, response))
        await RisingEdge(self.dut.aclk)

    async def perform(self, step: Step) -> tuple[int, int]:
        if self.memory:
            self.memory.perform(step)
        match step.op:
            case Op.WRITE:
                answer = await self.master.write(step.address, step.amount.to_bytes(4, "little"))
                return 0, int(answer.resp)
            case Op.READ | Op.POLL:
                while True:
                    answer = await self.master.read(step.address, 4)
                    data = int.from_bytes(answer.data, "little")
                    if step.op == Op.READ or data & step.mask == step.amount:
                        return data, int(answer.resp)
            case Op.SEND:
                self.send(self.video[self.queued : step.amount])
            case Op.STALL:
                self.stalled, self.stalled_until = step.mask, self.clock + step.amount
            case Op.AWAIT_SENT:
                await self.source.wait()
            case Op.AWAIT_PACKETS:
                while min(self.packets) < step.amount:
                    await RisingEdge(self.dut.aclk)
            case Op.IDLE:
                await ClockCycles(self.dut.aclk, max(1, step.amount))
            case Op.RESET:
                await self.reset(step.amount)
        return 0, 0

    def send(self, beats: np.ndarray) -> None:
        self.queued += len(beats)
        for line in np.split(beats, np.flatnonzero(beats[:-1, MARKS] >= LAST) + 1):
            user = (line[:, MARKS] % LAST).tolist()
            self.source.send_nowait(axi.AxiStreamFrame(list(map(row_data, line)), tuser=user))

    async def reset(self, clocks: int) -> None:
        self.source.clear()
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, max(1, clocks))
        self.collect()
        self.dut.aresetn.value = 1
        self.next, self.packets, self.stalled_until = self.queued, [0] * len(self.sinks), 0

    def collect(self) -> None:
        """Take the whole packets from the sinks. All their beats get the clock of the last."""
        for number, (sink, (_, bits)) in enumerate(zip(self.sinks, self.ports, strict=True)):
            while not sink.empty():
                packet = sink.recv_nowait(compact=False)
                clock = packet.sim_time_end // self.period
                marks = [*packet.tuser[:-1], packet.tuser[-1] | LAST]
                beats = zip(packet.tdata, marks, strict=True)
                self.rows[number] += [beat_row(bits, data, mark, clock) for data, mark in beats]
                self.packets[number] += 1

    async def watch(self) -> None:
        """Follow the handshakes, and return if the core hangs."""
        watchdog, source, steps = Watchdog(self.script.patience), self.source.bus, 0
        while not watchdog.hung:
            await RisingEdge(self.dut.aclk)
            offered = source.tvalid.value == 1
            if taken := offered and source.tready.value == 1:
                self.video[self.next, CLOCK] = self.clock
                self.next += 1
            self.stalls += offered and not taken
            self.collect()
            done = len(self.outcomes)
            waiting = any(s.op in (Op.IDLE, Op.RESET) for s in self.script.steps[done : done + 1])
            progress = taken or waiting or done > steps or self.clock < self.stalled_until
            moving = (s.bus.tvalid.value == 1 and s.bus.tready.value == 1 for s in self.sinks)
            watchdog.clock(progress, any(moving) or bool(self.memory and self.memory.moving))
            steps = done

    def trace(self) -> Trace:
        beats = [stack_rows(r, bits) for r, (_, bits) in zip(self.rows, self.ports, strict=True)]
        return Trace(beats, self.video[:, CLOCK], np.array(self.outcomes, np.int64), self.stalls)


@cocotb.test()
async def play_script(dut: Any) -> None:
    bench = Bench(dut, pickle.loads(Path(JOB_FILE).read_bytes()))
    dut.aresetn.value = 0
    Clock(dut.aclk, PERIOD_NS, "ns").start(start_high=False)
    await First(cocotb.start_soon(bench.watch()).complete, cocotb.start_soon(bench.play()).complete)
    Path(TRACE_FILE).write_bytes(pickle.dumps(bench.trace()))
