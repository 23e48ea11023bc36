"""The core behind AXI interfaces."""

from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Cat, ClockDomain, DomainRenamer, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.model import Model
from lqpkit_hw.axi_lite import AXI_LITE_PORTS, AxiLiteSlave
from lqpkit_hw.camera import CameraAdapter, camera_ports
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.core import Core
from lqpkit_hw.external.reader import axi_read_signature
from lqpkit_hw.pipeline import data_register, delayed, delayed_beat
from lqpkit_hw.register_bank import LiveRegister, add_registers
from lqpkit_hw.registers import register_map, threshold_name
from lqpkit_hw.results import result_ports
from lqpkit_hw.status import Fault
from lqpkit_hw.video import component_order, video_bits

Bank = Mapping[str, LiveRegister]


def axi_ports(model: Model, config: CoreConfig) -> dict[str, wiring.Member]:
    """Every port but the clock and the reset."""
    feature = model.features[0]
    ports = _stream_ports("s_axis", video_bits(feature, config.lanes), 1, In)
    if config.camera:
        ports = {f"cam_{n}": m for n, m in ({"pclk": In(1)} | camera_ports(feature)).items()}
    for port in result_ports(model, config):
        ports |= _stream_ports(port.prefix, port.format.data_bits, port.format.user_bits, Out)
    if config.memory == "external":
        members = axi_read_signature(config.memory_width).members
        ports |= {f"m_axi_{name}": member for name, member in members.items()}
    ports |= {f"s_axil_{name}": member for name, member in AXI_LITE_PORTS.items()}
    return ports | {"irq": Out(1)}


def _stream_ports(prefix: str, data: int, user: int, flow: Any) -> dict[str, wiring.Member]:
    members = {"tdata": flow(data), "tuser": flow(user), "tlast": flow(1), "tvalid": flow(1)}
    return {f"{prefix}_{n}": m for n, m in (members | {"tready": flow(1).flip()}).items()}


def _forward(m: Module, member: wiring.Member, outer: Any, inner: Any) -> None:
    m.d.comb += inner.eq(outer) if member.flow is In else outer.eq(inner)


class AxiCore(wiring.Component):
    """`Core` with flat AXI ports and its registers, in the `sync` domain of the design around it.

    It adds no latency to the streams and takes nothing from their rate.
    """

    def __init__(self, model: Model, config: CoreConfig) -> None:
        config.check_model(model)
        self.model, self.config = model, config
        self.core = Core(model, config)
        self.registers = register_map(model, config)
        super().__init__(axi_ports(model, config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = self.core
        m.submodules.bus = bus = AxiLiteSlave()
        for name, member in AXI_LITE_PORTS.items():
            _forward(m, member, getattr(self, f"s_axil_{name}"), getattr(bus, name))
        bank = add_registers(m, bus, self.registers.values())
        self._connect_results(m)
        self._connect_settings(m, bank)
        self._connect_tables(m, bank)
        self._connect_events(m, bank, bus.act & bus.refused)
        if self.config.memory == "external":
            self._connect_memory(m, bank)
        if self.config.camera:
            self._connect_camera(m, bank)
        else:
            self._connect_video(m)
        return m

    def _connect_video(self, m: Module) -> None:
        video, order = self.core.i, component_order(self.model.features[0])
        components = Cat(pixel[channel] for pixel in video.p.data for channel in order)
        m.d.comb += [
            components.eq(self.s_axis_tdata),
            video.p.first.eq(self.s_axis_tuser),
            video.p.last.eq(self.s_axis_tlast),
            video.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(video.ready),
        ]

    def _connect_camera(self, m: Module, bank: Bank) -> None:
        feature = self.model.features[0]
        m.domains.lqp_pclk = domain = ClockDomain("lqp_pclk", local=True, reset_less=True)
        domain.clk = self.cam_pclk
        m.submodules.camera = camera = CameraAdapter(feature, self.config.lanes, domain.name)
        for name in camera_ports(feature):
            m.d.comb += getattr(camera, name).eq(getattr(self, f"cam_{name}"))
        wiring.connect(m, camera.o, self.core.i)
        # It also tells of losses that no status can: those of whole frames.
        m.d.comb += bank["events"].pulse.overflow.eq(camera.overflow)

    def _connect_results(self, m: Module) -> None:
        for port in self.core.ports:
            results = getattr(self.core, port.name)
            for name in ("data", "user", "last"):
                m.d.comb += getattr(self, f"{port.prefix}_t{name}").eq(results.p[name])
            m.d.comb += getattr(self, f"{port.prefix}_tvalid").eq(results.valid)
            m.d.comb += results.ready.eq(getattr(self, f"{port.prefix}_tready"))

    def _connect_settings(self, m: Module, bank: Bank) -> None:
        settings, size = self.core.settings, bank["frame_size"].active
        m.d.comb += [
            settings.width.eq(size.width),
            settings.height.eq(size.height),
            settings.region.eq(Cat(bank["region_start"].active, bank["region_end"].active)),
        ]
        if self.config.detects(self.model):
            m.d.comb += [settings[n].eq(bank[n].active.value) for n in ("scale", "score_threshold")]
        for position, feature in enumerate(self.model.features):
            for index in range(len(feature.thresholds)):
                threshold = bank[threshold_name(position, index)].active.value
                m.d.comb += settings.thresholds[f"feature{position}"][index].eq(threshold)

    def _connect_tables(self, m: Module, bank: Bank) -> None:
        core, control, status = self.core, bank["control"].value, bank["status"].value
        address, word = bank["table_address"].word, bank["table_data"]
        valid, data = delayed_beat(m, word.written, word.word, 1, "table_word")
        m.d.comb += [
            word.locked.eq(~(status.held & control.hold)),
            core.write.valid.eq(valid),
            core.write.p.table.eq(bank["table_select"].word),
            core.write.p.address.eq(address),
            core.write.p.data.eq(data),
        ]
        with m.If(valid):
            m.d.sync += address.eq(address + 1)

        # A reset does not bring the old tables back. So it must not end a load that is half done,
        # nor pair new tables with the old thresholds.
        loading, reloaded = data_register(1, "loading"), data_register(1, "reloaded")
        just_reset = Signal(init=1)
        m.d.sync += just_reset.eq(0)
        with m.If(valid):
            m.d.sync += [loading.eq(1), reloaded.eq(1)]
        with m.Elif(~control.hold & ~just_reset):
            m.d.sync += loading.eq(0)
        with m.If(just_reset):
            m.d.sync += [control.hold.eq(loading), control.discard.eq(loading)]
        with m.If(just_reset & ~reloaded):
            for live in bank.values():
                if live.register.kept:
                    reset = live.register.reset
                    m.d.sync += [live.word.eq(reset), live.active.as_value().eq(reset)]
        m.d.comb += [
            core.hold.eq(control.hold | loading | just_reset),
            core.discard.eq(control.discard),
            status.idle.eq(delayed(m, core.idle, 1, "idle")),
            status.held.eq(delayed(m, core.held, 1, "held", reset=True)),
            status.reloaded.eq(reloaded),
        ]

    def _connect_memory(self, m: Module, bank: Bank) -> None:
        memory, lookups = self.core.memory, bank["memory_lookups"].word
        for name, member in memory.axi.signature.members.items():
            _forward(m, member, getattr(self, f"m_axi_{name}"), getattr(memory.axi, name))
        m.d.comb += [
            memory.base.eq(bank["memory_base"].active),
            bank["memory_reads"].pulse.eq(self.m_axi_arvalid & self.m_axi_arready),
        ]
        # The core cannot see a table change, but a host that changes one holds the core meanwhile.
        stale = bank["memory_invalidate"].written | bank["control"].value.hold
        m.d.sync += [memory.invalidate.eq(stale), lookups.eq(lookups + memory.lookups)]

    def _connect_events(self, m: Module, bank: Bank, bad_access: Any) -> None:
        events, sticky = self.core.events, bank["events"]
        for bit, fault in enumerate(Fault):
            m.d.comb += sticky.pulse[str(fault.name).lower()].eq(events.faults[bit])
        m.d.comb += [
            sticky.pulse.frame_finished.eq(events.finished),
            sticky.pulse.frame_dropped.eq(events.dropped),
            sticky.pulse.bad_access.eq(bad_access),
            bank["frames_started"].pulse.eq(events.started),
            bank["frames_finished"].pulse.eq(events.finished),
            bank["frames_bad"].pulse.eq(events.finished_bad),
            bank["frames_dropped"].pulse.eq(events.dropped),
            bank["bad_accesses"].pulse.eq(bad_access),
        ]
        m.d.sync += self.irq.eq((sticky.word & bank["irq_enable"].word).any())


class IpCore(wiring.Component):
    """`AxiCore` with `aclk` and a synchronous `aresetn`: the top module of the Verilog.

    One clock of reset is enough. It is registered before it fans out, and every VALID and READY
    is low for as long as that register is set. In Amaranth's simulator, clock `domain`.
    """

    domain = "lqp_aclk"  # even a local domain must not share its name with one around it

    def __init__(self, model: Model, config: CoreConfig) -> None:
        self.axi = AxiCore(model, config)
        self.core, self.registers = self.axi.core, self.axi.registers
        super().__init__({"aclk": In(1), "aresetn": In(1, init=1), **self.axi.signature.members})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.axi = DomainRenamer(self.domain)(self.axi)
        resetting = Signal(reset_less=True)
        domain = ClockDomain(self.domain, local=True)
        m.domains += domain
        domain.clk = self.aclk  # the very signal, so that a simulator's clock drives the port
        m.d[self.domain] += resetting.eq(~self.aresetn)
        m.d.comb += domain.rst.eq(resetting)
        for name, member in self.axi.signature.members.items():
            inner = getattr(self.axi, name)
            quiet = member.flow is Out and name.endswith(("valid", "ready"))
            _forward(m, member, getattr(self, name), inner & ~resetting if quiet else inner)
        return m
