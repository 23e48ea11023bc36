"""The delivered core, joined to the serial link and the self-test. Nothing here is a vendor's."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Instance, Module, ResetInserter, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.model import Model
from lqpkit_boards.gateware.channels import MemoryLoader, RegisterAccess, Report
from lqpkit_boards.gateware.link import Link
from lqpkit_boards.gateware.sink import Sink
from lqpkit_boards.gateware.source import Source
from lqpkit_boards.protocol import VERSION, Channel, status_layout
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.sdram import Sdram
from lqpkit_hw.ip import axi_ports
from lqpkit_hw.pipeline import delayed
from lqpkit_hw.registers import Access, register_map
from lqpkit_hw.results import result_ports

LEDS = ("heartbeat", "damaged packet", "frame under way", "host seen")
_FROM_SINK = ("offering", "offer", "flag")


@dataclass(frozen=True)
class LinkSettings:
    clock_mhz: float
    clocks_a_bit: int
    buffer_bits: int


class System(wiring.Component):
    """Instantiates the Verilog module `config.name`. `leds` are those of `LEDS`."""

    def __init__(
        self, model: Model, config: CoreConfig, settings: LinkSettings, sdram: Sdram | None
    ) -> None:
        self._model, self._config, self._settings, self._sdram = model, config, settings, sdram
        self._results = result_ports(model, config)
        self._core = wiring.Signature(axi_ports(model, config)).create(path=("core",))
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(len(LEDS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        video = [Channel.VIDEO + n for n in range(len(self._results))]
        channels = [Channel.STATUS, Channel.REGISTERS, Channel.SOURCE, *video]
        if self._sdram:
            channels += [Channel.MEMORY, Channel.MEMORY_TAG]
        m.submodules.link = link = Link(
            self._settings.clocks_a_bit, self._settings.buffer_bits, channels
        )
        m.d.comb += [link.rx.eq(self.rx), self.tx.eq(link.tx)]
        if self._sdram:
            self._add_sdram(m, self._sdram, link)

        session = Module()  # what each new host finds fresh
        m.submodules.session = ResetInserter(link.restart)(session)
        m.submodules.core = self._instance(~(ResetSignal() | link.restart))
        self._add_registers(session, link.channels[Channel.REGISTERS])
        source = self._add_source(session, link.channels[Channel.SOURCE])
        sinks = self._add_sinks(session, source, [link.channels[number] for number in video])
        done = self._add_status(session, link.channels[Channel.STATUS], source, sinks)

        heartbeat = Signal(range(round(self._settings.clock_mhz * 1e6)))
        m.d.sync += heartbeat.eq(heartbeat + 1)
        m.d.comb += self.leds.eq(Cat(heartbeat[-1], link.damaged, ~done, link.opened))
        return m

    def _instance(self, running: Any) -> Instance:
        ports = [
            ("i" if member.flow is In else "o", name, getattr(self._core, name))
            for name, member in self._core.signature.members.items()
        ]
        return Instance(self._config.name, *ports, i_aclk=ClockSignal(), i_aresetn=running)

    def _add_sdram(self, m: Module, sdram: Sdram, link: Link) -> None:
        m.submodules.sdram = sdram
        m.submodules.loader = loader = MemoryLoader(self._config.memory_base)
        wiring.connect(m, link.channels[Channel.MEMORY], loader.image)
        wiring.connect(m, link.channels[Channel.MEMORY_TAG], loader.tag)
        wiring.connect(m, loader.o, sdram.load)
        self._join(m, sdram.axi, "m_axi")

    def _join(self, m: Module, bus: Any, prefix: str) -> None:
        for name, member in bus.signature.members.items():
            ours, theirs = getattr(bus, name), getattr(self._core, f"{prefix}_{name}")
            m.d.comb += ours.eq(theirs) if member.flow is In else theirs.eq(ours)

    def _add_registers(self, m: Module, channel: Any) -> None:
        # The host never reads the counters. If it cannot address them, synthesis drops them.
        every = register_map(self._model, self._config).values()
        mask = reduce(or_, (each.address for each in every if each.access is not Access.COUNTER))
        m.submodules.registers = registers = RegisterAccess(mask)
        wiring.connect(m, channel, registers.link)
        self._join(m, registers.bus, "s_axil")

    def _add_source(self, m: Module, channel: Any) -> Source:
        m.submodules.source = source = Source(self._model.features[0], self._config.lanes)
        wiring.connect(m, channel, source.setup)
        for name in "data", "user", "last":
            m.d.comb += getattr(self._core, f"s_axis_t{name}").eq(source.o.p[name])
        m.d.comb += [
            self._core.s_axis_tvalid.eq(source.o.valid),
            source.o.ready.eq(self._core.s_axis_tready),
        ]
        return source

    def _add_sinks(self, m: Module, source: Source, channels: list[Any]) -> list[Sink]:
        """Each of `channels` gives pixels to the source, and takes from a sink of its own."""
        sinks = []
        for port, channel in zip(self._results, channels, strict=True):
            sink = m.submodules[f"{port.name}_sink"] = Sink(port.format)
            for name in "data", "user", "last":
                m.d.comb += sink.i.p[name].eq(getattr(self._core, f"{port.prefix}_t{name}"))
            m.d.comb += [
                sink.i.valid.eq(getattr(self._core, f"{port.prefix}_tvalid")),
                getattr(self._core, f"{port.prefix}_tready").eq(sink.i.ready),
                sink.testing.eq(source.frames.generated),
                sink.clear.eq(source.preparing),
                sink.link.take.eq(channel.take),
                channel.hungry.eq(source.pixels.hungry),
                *(getattr(channel, n).eq(getattr(sink.link, n)) for n in _FROM_SINK),
            ]
            sinks.append(sink)
        m.d.comb += [
            source.pixels.put.eq(Cat(channel.put for channel in channels).any()),
            source.pixels.given.eq(channels[0].given),
        ]
        return sinks

    def _add_status(self, m: Module, channel: Any, source: Source, sinks: list[Sink]) -> Any:
        m.submodules.status = report = Report(status_layout(len(sinks)))
        wiring.connect(m, channel, report.link)
        status, done = report.value, Signal()
        clocks, stalls = Signal.like(status.clocks), Signal.like(status.stalls)
        drained = Cat(sink.packets == source.frames.frames for sink in sinks).all()
        m.d.sync += done.eq(source.finished & drained)
        stalled = delayed(m, source.o.valid & ~source.o.ready, 1, "stalled")
        for counter, counting in (clocks, ~done), (stalls, stalled):
            with m.If(source.preparing):
                m.d.sync += counter.eq(0)
            with m.Elif(counting):
                m.d.sync += counter.eq(counter + 1)
        m.d.comb += [
            status.version.eq(VERSION),
            status.buffer_bits.eq(self._settings.buffer_bits),
            status.clock_khz.eq(round(self._settings.clock_mhz * 1000)),
            status.done.eq(done),
            status.clocks.eq(clocks),
            status.stalls.eq(stalls),
            status.signatures.eq(Cat(sink.digest for sink in sinks)),
        ]
        return done
