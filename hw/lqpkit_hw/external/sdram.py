"""The 32 MiB SDRAM of a ULX3S, through LiteDRAM, as memory for a core's tables."""

from importlib.util import find_spec
from typing import Any

from amaranth.hdl import Array, Cat, ClockSignal, Instance, Module, ResetSignal, Signal
from amaranth.lib import data, fifo, io, stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit.errors import InputError
from lqpkit.model import Model
from lqpkit_hw.buffers import SkidBuffer
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.image import check_fit
from lqpkit_hw.external.reader import ID_BITS, axi_read_signature

SDRAM_BYTES = 32 << 20
SDRAM_WIDTH = 16
SDRAM_CLOCK_HZ = 50e6
COLUMN_BITS, BANK_BITS, ROW_BITS = 9, 2, 13
BANKS = 1 << BANK_BITS
READS_IN_FLIGHT = 32
CONTROLLER = "lqp_litedram"

PLACE = data.StructLayout({"column": COLUMN_BITS, "bank": BANK_BITS, "row": ROW_BITS})
LOAD = data.StructLayout({"address": PLACE.size, "data": SDRAM_WIDTH})  # addressed in words


def check_sdram(model: Model, config: CoreConfig) -> None:
    """Refuse a core that cannot use this memory, with the reason."""
    check_fit(model, config.memory_base, SDRAM_BYTES, "the ULX3S's SDRAM")
    if config.memory_width != SDRAM_WIDTH:
        raise InputError(f"the ULX3S's SDRAM needs --memory-width {SDRAM_WIDTH}")
    if not find_spec("litedram"):
        raise InputError("LiteDRAM is not installed; lqpkit's `litedram` extra brings it")


def bank_shuffle(row: Any) -> Any:
    """What a row, or an array of them, is XORed into its banks. It evens out their loads."""
    shuffle = row
    for low in range(BANK_BITS, ROW_BITS, BANK_BITS):
        shuffle = shuffle ^ row >> low
    return shuffle & BANKS - 1


class Sdram(wiring.Component):
    """Initialises the chip after a reset, which takes 0.2 ms. Requests wait until then.

    axi:      single-beat reads, answered in order. Addresses past the chip's end get DECERR.
    load:     writes, one at a time. A later read sees them.
    loaded:   the chip is initialised, and no write is under way.

    `pins` is the platform's `sdram` resource, requested with `dir="-"`. The chip's clock comes from
    the domain `sdram`, which must follow `sync` by a quarter period. Without `pins`, LiteDRAM's
    model of the chip is inside, for a simulator that also reads `verilog`.
    """

    def __init__(self, pins: Any = None, clock_hz: float = SDRAM_CLOCK_HZ) -> None:
        from lqpkit_hw.external.litedram_core import controller_verilog

        self._pins = pins
        self.verilog = controller_verilog(CONTROLLER, clock_hz, pins is None)
        super().__init__(
            {
                "axi": In(axi_read_signature(SDRAM_WIDTH)),
                "load": In(stream.Signature(LOAD)),
                "loaded": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, load = self.axi, self.load
        asked = data.StructLayout({"place": PLACE, "id": ID_BITS, "outside": 1, "write": 1})
        m.submodules.requests = requests = SkidBuffer(asked)
        writing, write_data = Signal(), Signal(SDRAM_WIDTH)
        valid, ready, written, read = (Signal(BANKS, name=f"bank_{n}") for n in "vrwd")
        initialized, read_data = Signal(), Signal(SDRAM_WIDTH)

        m.d.comb += [
            load.ready.eq(requests.i.ready & ~writing),
            self.loaded.eq(initialized & ~writing),
        ]
        with m.If(load.valid & load.ready):
            m.d.sync += [writing.eq(1), write_data.eq(load.p.data)]
            m.d.comb += [requests.i.valid.eq(1), requests.i.p.write.eq(1)]
            m.d.comb += requests.i.p.place.eq(_shuffled(load.p.address))
        with m.Else():
            m.d.comb += [requests.i.valid.eq(axi.arvalid), axi.arready.eq(requests.i.ready)]
            m.d.comb += requests.i.p.place.eq(_shuffled(axi.araddr[1:][: PLACE.size]))
        with m.If(written.any()):
            m.d.sync += writing.eq(0)
        m.d.comb += [
            requests.i.p.id.eq(axi.arid),
            requests.i.p.outside.eq(axi.araddr >= SDRAM_BYTES),
        ]

        request, order = requests.o.p, self._answer(m, read, read_data)
        may_go = initialized & order.w_rdy
        m.d.comb += [
            valid.eq((requests.o.valid & may_go) << request.place.bank),
            requests.o.ready.eq(may_go & ready.bit_select(request.place.bank, 1)),
            order.w_en.eq(requests.o.valid & requests.o.ready & ~request.write),
            order.w_data.eq(Cat(request.place.bank, request.outside, request.id)),
        ]
        inputs = {"sys_clk": ClockSignal(), "sys_rst": ResetSignal(), "write_data": write_data}
        inputs |= {"row": request.place.row, "column": request.place.column}
        inputs |= {"valid": valid, "write": request.write}
        outputs = {"initialized": initialized, "read_data": read_data}
        outputs |= {"ready": ready, "written": written, "read": read}
        m.submodules.controller = Instance(
            CONTROLLER,
            *(("i", name, value) for name, value in inputs.items()),
            *(("o", name, value) for name, value in outputs.items()),
            *(self._connect_pins(m, platform) if self._pins is not None else []),
        )
        return m

    def _answer(self, m: Module, read: Signal, read_data: Signal) -> fifo.SyncFIFO:
        """Banks finish in any order. Return the queue that puts their words back in sequence."""
        axi, bank, outside = self.axi, Signal(BANK_BITS), Signal()
        noted = Cat(bank, outside, axi.rid)
        m.submodules.order = order = fifo.SyncFIFO(width=len(noted), depth=READS_IN_FLIGHT)
        words = [fifo.SyncFIFO(width=SDRAM_WIDTH, depth=READS_IN_FLIGHT) for _ in range(BANKS)]
        for number, queue in enumerate(words):
            m.submodules[f"words{number}"] = queue
            m.d.comb += [
                queue.w_en.eq(read[number]),
                queue.w_data.eq(read_data),
                queue.r_en.eq(order.r_en & (bank == number)),
            ]
        m.d.comb += [
            noted.eq(order.r_data),
            axi.rvalid.eq(order.r_rdy & Array(queue.r_rdy for queue in words)[bank]),
            axi.rdata.eq(Array(queue.r_data for queue in words)[bank]),
            axi.rresp.eq(outside.replicate(2)),
            axi.rlast.eq(1),
            order.r_en.eq(axi.rvalid & axi.rready),
        ]
        return order

    def _connect_pins(self, m: Module, platform: Any) -> list[tuple[str, str, Any]]:
        pins = self._pins
        platform.add_file(f"{CONTROLLER}.v", self.verilog)
        m.submodules.clock = clock = io.DDRBuffer("o", pins.clk, o_domain="sdram")
        m.d.comb += clock.o.eq(0b01)
        outputs = {"a": pins.a, "ba": pins.ba, "cke": pins.clk_en, "dm": pins.dqm}
        outputs |= {f"{name}_n": getattr(pins, name) for name in ("cs", "ras", "cas", "we")}
        connections = [("o", f"pin_{name}", pin.io) for name, pin in outputs.items()]
        return [*connections, ("io", "pin_dq", pins.dq.io)]


def _shuffled(address: Any) -> Any:
    place = PLACE(address)
    return Cat(place.column, (place.bank ^ bank_shuffle(place.row))[:BANK_BITS], place.row)
