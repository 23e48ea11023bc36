"""What joins a core's external coders to its memory port."""

from collections.abc import Sequence

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.model import Model
from lqpkit_hw.coder import Coder
from lqpkit_hw.config import MEMORY_ADDRESS_BITS, CoreConfig
from lqpkit_hw.external.coder import ExternalCoder
from lqpkit_hw.external.image import memory_layout
from lqpkit_hw.external.reader import Reader, axi_read_signature

LOOKUP_BITS = 16


def memory_signature(config: CoreConfig) -> wiring.Signature:
    """
    axi:         the read master.
    invalidate:  a pulse. Frames that start after it have an empty cache.
    base:        the address of the memory image. A change invalidates.
    lookups:     how many patterns were looked up in this clock.
    """
    return wiring.Signature(
        {
            "axi": Out(axi_read_signature(config.memory_width)),
            "base": In(MEMORY_ADDRESS_BITS, init=config.memory_base),
            "invalidate": In(1),
            "lookups": Out(LOOKUP_BITS),
        }
    )


class MemoryLink(wiring.Component):
    """Serves the external ones among `coders`, which has one for each band.

    So that no frame mixes two tables, an invalidation asks the core to `hold`, and waits until it
    is `drained` of frames.
    """

    def __init__(self, model: Model, config: CoreConfig, coders: Sequence[Coder]) -> None:
        self._config, self._tables = config, memory_layout(model)
        self._coders = [coder for coder in coders if isinstance(coder, ExternalCoder)]
        super().__init__({"port": Out(memory_signature(config)), "hold": Out(1), "drained": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.port
        m.submodules.reader = reader = Reader(self._tables, self._config.memory_width)
        wiring.connect(m, reader.axi, wiring.flipped(port.axi))
        for number, table in enumerate(t for coder in self._coders for t in coder.tables):
            wiring.connect(m, table, getattr(reader, f"table{number}"))

        base, switch = Signal.like(port.base), Signal(init=1)
        m.d.comb += [reader.base.eq(base), *(c.invalidate.eq(switch) for c in self._coders)]
        m.d.sync += [
            switch.eq(self.hold & self.drained),
            self.hold.eq(port.invalidate | (port.base != base) | self.hold & ~switch),
        ]
        with m.If(switch):
            m.d.sync += base.eq(port.base)

        lookups = sum(coder.looking_up << len(coder.tables) - 1 for coder in self._coders)
        m.d.sync += port.lookups.eq(lookups)
        return m
