"""Keeps account of the frames that are in the core."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import SLOTS, nested
from lqpkit_hw.status import FAULT_BITS


class Ledger(wiring.Component):
    """A slot is `busy`, and gathers `faults`, from its frame's start until every port is `done`.

    started, found, done: pulses for each slot.
    finished, finished_bad: pulses, once a frame.
    """

    def __init__(self, ports: int) -> None:
        super().__init__(
            {
                "started": In(SLOTS),
                "found": In(nested(FAULT_BITS, SLOTS)),
                "done": In(nested(SLOTS, ports)),
                "busy": Out(SLOTS),
                "faults": Out(nested(FAULT_BITS, SLOTS)),
                "finished": Out(1),
                "finished_bad": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += [self.finished.eq(0), self.finished_bad.eq(0)]
        for slot in range(SLOTS):
            done, faults = Signal(len(self.done), name=f"done{slot}"), self.faults[slot]
            m.d.sync += [
                self.busy[slot].eq(self.busy[slot] | self.started[slot]),
                done.eq(done | Cat(port[slot] for port in self.done)),
                faults.eq(faults | self.found[slot]),
            ]
            # Each port ends its frames in order, so two slots never finish in one clock.
            with m.If(done.all()):
                m.d.sync += [self.busy[slot].eq(0), done.eq(0), faults.eq(0)]
                m.d.sync += [self.finished.eq(1), self.finished_bad.eq(faults.any())]
        return m
