"""Proofs by induction, with sby and Z3. Cover statements show that no proof is empty."""

import os
import subprocess
import sysconfig

from amaranth.back import rtlil
from amaranth.hdl import Assert, Assume, Cat, ClockDomain, Cover, Fragment, Module, Signal, Value
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In

from lqpkit.feature import Feature
from lqpkit_hw.axi_lite import AxiLiteSlave
from lqpkit_hw.buffers import CreditFifo, SkidBuffer, WideSkidBuffer
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.ip import IpCore
from lqpkit_hw.pipeline import delayed
from lqpkit_hw.toolchain import find_tool
from random_models import random_model

SCRIPT = """\
[options]
mode {mode}
depth {depth}
vcd off
[engines]
smtbmc --unroll z3
[script]
read_rtlil proof.il
chformal {unwanted} -remove
{cuts}
prep -flatten -top proof
memory_map
opt -fast -keepdc -purge
[files]
proof.il
"""


class Proof:
    """A component whose inputs, reset included, the solver chooses freely on every clock.

    So it does the outputs of the instances named in `cut`, which makes a proof wider and quicker.
    """

    def __init__(self, component, cut=()):
        self.cuts = "\n".join(f"cutpoint c:{name}" for name in cut)
        self.m = m = Module()
        m.submodules.dut = self.fragment = Fragment.get(component, None)
        self.inputs = [
            Value.cast(value)
            for _, member, value in component.signature.flatten(component)
            if member.flow is In and isinstance(Value.cast(value), Signal)
        ]
        m.domains.sync = domain = ClockDomain()
        self.reset = domain.rst
        if isinstance(component, IpCore):
            domain.clk = component.aclk
            self.inputs = [signal for signal in self.inputs if signal is not component.aclk]
            m.d.comb += self.reset.eq(~component.aresetn)
        else:
            self.inputs.append(self.reset)
        self.inputs.append(domain.clk)

    def parts(self, kind, fragment=None):
        """Each component of a kind, with the registers inside it by name."""
        fragment = fragment or self.fragment
        if fragment.origins and isinstance(fragment.origins[0], kind):
            clocked = (s for domain, s in fragment.statements.items() if domain != "comb")
            yield fragment.origins[0], {s.name: s for s in next(clocked)._lhs_signals()}
        for child, _, _ in fragment.subfragments:
            yield from self.parts(kind, child)

    def past(self, value, clocks=1):
        """Zero after a reset."""
        return delayed(self.m, value, clocks, "past", reset=True)

    def throughout(self, value, clocks):
        """Whether `value` has held now and for that many clocks before."""
        history = Signal(clocks)
        self.m.d.sync += history.eq(Cat(value, history))
        return value & history.all()

    def check(self, *statements):
        self.m.d.comb += statements

    def steady(self, rule, valid, ready, *payload):
        """What is offered stays on offer, unchanged, until it is taken."""
        waiting = self.past(valid & ~ready)
        self.check(rule(~waiting | valid & (Cat(payload) == self.past(Cat(payload)))))
        if rule is Assert:
            self.check(Cover(waiting & ready))

    def run(self, folder, mode, depth):
        unwanted = "-assert" if mode == "cover" else "-cover"
        script = SCRIPT.format(mode=mode, depth=depth, unwanted=unwanted, cuts=self.cuts)
        (folder / "proof.sby").write_text(script)
        if not (folder / "proof.il").exists():
            (folder / "proof.il").write_text(rtlil.convert(self.m, "proof", ports=self.inputs))
        tools = {"yosys": "yosys", "smtbmc": "yosys-smtbmc", "witness": "yosys-witness"}
        options = [f"--{option}={find_tool(tool)}" for option, tool in tools.items()]
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        return subprocess.run(
            [find_tool("sby"), "-f", *options, "proof.sby"],
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        ).stdout

    def require(self, folder, depth, cover_depth):
        assert "successful proof by k-induction" in (log := self.run(folder, "prove", depth)), log
        assert "DONE (PASS" in (log := self.run(folder, "cover", cover_depth)), log


def small_ip(*outputs):
    model = random_model(Feature("1,0 0,1", "binary", words=2))
    return IpCore(model, CoreConfig(max_width=4, max_height=4, outputs=outputs))


def test_a_skid_buffer_passes_each_beat_once_and_in_order(tmp_path):
    skid = SkidBuffer(4)
    proof, i, o = Proof(skid), skid.i, skid.o
    ((_, inside),) = proof.parts(SkidBuffer)
    sent, received = Signal(4), Signal(4)
    proof.m.d.sync += sent.eq(sent + (i.valid & i.ready))
    proof.m.d.sync += received.eq(received + (o.valid & o.ready))
    proof.steady(Assert, o.valid, o.ready, o.payload)
    proof.check(
        Assume(~i.valid | (i.payload == sent)),
        Assert(~o.valid | (o.payload == received)),
        Assert((sent - received)[:4] == o.valid + ~i.ready),
        Assert(i.ready | o.valid & (inside["spare"] == (received + 1)[:4])),
        Assert(~proof.past(o.ready) | i.ready),  # so it costs no throughput
        Cover(proof.throughout(i.valid & i.ready & o.valid & o.ready, 3)),
        Cover(~i.ready),
    )
    proof.require(tmp_path, 3, 8)


def test_a_wide_skid_buffer_is_a_skid_buffer_to_its_neighbours(tmp_path):
    wide, plain = WideSkidBuffer(StructLayout({"data": 3, "mark": 1})), SkidBuffer(4)
    proof, twin = Proof(wide), Fragment.get(plain, None)
    proof.m.submodules.twin = twin
    ((_, inside),), ((_, marks),) = proof.parts(WideSkidBuffer), proof.parts(SkidBuffer)
    ((_, model),) = proof.parts(SkidBuffer, twin)
    head, free, words = inside["head"], inside["free"], Cat(inside["word0"], inside["word1"])
    proof.check(
        plain.i.valid.eq(wide.i.valid),
        plain.i.payload.eq(wide.i.payload),
        plain.o.ready.eq(wide.o.ready),
        Assert((wide.i.ready == plain.i.ready) & (wide.o.valid == plain.o.valid)),
        Assert(~wide.o.valid | (wide.o.payload.as_value() == plain.o.payload)),
        Assert(wide.i.ready | (Cat(words.word_select(~head, 3), marks["spare"]) == model["spare"])),
        Assert(free.bit_select(head, 1) == ~wide.o.valid),
        Assert(free.bit_select(~head, 1) == wide.i.ready),
        Assert(inside["tail"] == head ^ (wide.o.valid & wide.i.ready)),
        Assert(wide.i.ready | wide.o.valid),
        Cover(~wide.i.ready & head),
    )
    proof.require(tmp_path, 3, 8)


def never_overflows(proof, fifo, inside):
    proof.check(
        Assert(fifo.level + fifo.i.valid <= fifo.depth),
        Assert((inside["tail"] - inside["head"] - fifo.level) % fifo.depth == 0),
        Assert(inside["stocked"] == (fifo.level != 0)),
    )


def credit_proof(in_flight, lateness):
    fifo = CreditFifo(2, in_flight, reserve=3)
    proof = Proof(fifo)
    never_overflows(proof, *next(proof.parts(CreditFifo)))
    proof.steady(Assert, fifo.o.valid, fifo.o.ready, fifo.o.payload)
    credit = Signal(in_flight + lateness)
    proof.m.d.sync += credit.eq(Cat(fifo.room, credit))
    proof.check(Assume(~fifo.i.valid | fifo.room | credit.any()), Cover(fifo.level == fifo.depth))
    return proof


def test_credits_never_overflow_a_fifo_yet_can_fill_it(tmp_path):
    credit_proof(3, lateness=0).require(tmp_path, 8, 16)


def test_a_source_one_clock_too_late_is_caught(tmp_path):
    assert "DONE (FAIL" in credit_proof(3, lateness=1).run(tmp_path, "bmc", 16)


def test_the_core_obeys_axi_lite(tmp_path):
    ip = small_ip("codes")
    proof = Proof(ip, cut=["core"])
    bus = {name[7:]: getattr(ip, name) for name in ip.signature.members if "s_axil" in name}
    channels = {"aw": ["addr"], "w": ["data", "strb"], "ar": ["addr"]}
    channels |= {"b": ["resp"], "r": ["data", "resp"]}
    offered, taken = {}, {}
    for name, payload in channels.items():
        valid, ready = bus[f"{name}valid"], bus[f"{name}ready"]
        rule = Assert if name in "br" else Assume
        proof.steady(rule, valid, ready, *(bus[name + part] for part in payload))
        offered[name], taken[name] = valid, valid & ready

    writing, reading = Signal(), Signal()  # a response is owed
    proof.m.d.sync += writing.eq(writing & ~taken["b"] | taken["aw"])
    proof.m.d.sync += reading.eq(reading & ~taken["r"] | taken["ar"])
    in_reset = delayed(proof.m, proof.reset, 1, "in_reset")
    accepting = bus["awready"] | bus["arready"]
    write_waits = offered["aw"] & offered["w"] & ~taken["aw"]
    attentive = bus["bready"] & bus["rready"]
    _, inside = next(proof.parts(AxiLiteSlave))
    stages = Cat(*(inside[name] for name in ("idle", "decoded", "act")), accepting)
    proof.check(
        Assert(~in_reset | ~(accepting | offered["b"] | offered["r"] | writing | reading)),
        # Each request is taken whole, one at a time, and gets one response of its own kind.
        Assert(taken["aw"] == taken["w"]),
        Assert(taken["aw"] == bus["awready"]),
        Assert(taken["ar"] == bus["arready"]),
        Assert(taken["aw"] + taken["ar"] + writing + reading <= 1),
        Assert(~offered["b"] | writing),
        Assert(~offered["r"] | reading),
        # Nothing hangs, and neither direction starves the other.
        Assert(~proof.throughout(writing & ~offered["b"] | reading & ~offered["r"], 2)),
        Assert(~proof.throughout(attentive & write_waits, 11)),
        Assert(~proof.throughout(attentive & offered["ar"] & ~taken["ar"], 11)),
        # For the induction: the slave is in one stage, and knows which kind it is serving.
        Assert(in_reset | (sum(stages) + offered["b"] + offered["r"] == 1)),
        Assert(in_reset | (writing | reading == ~(inside["idle"] | accepting))),
        Assert(~(writing | taken["aw"]) | inside["writing"]),
        Assert(~(reading | taken["ar"]) | ~inside["writing"]),
        *(Cover(taken[name] & (bus[f"{name}resp"] == code)) for name in "br" for code in (0, 2)),
        Cover(taken["b"] & offered["ar"] & write_waits),
    )
    proof.require(tmp_path, 14, 8)


def test_the_core_holds_its_results_steady(tmp_path):
    ip = small_ip("histogram", "codes")
    proof = Proof(ip, cut=["histogram", "codes_queue", "bus"])
    in_reset = delayed(proof.m, proof.reset, 1, "in_reset")
    proof.check(Assert(~(in_reset & ip.s_axis_tready)), Cover(~in_reset & ~ip.s_axis_tready))
    for port in ip.core.ports:
        valid, ready, *payload = (
            getattr(ip, f"{port.prefix}_t{n}") for n in ("valid", "ready", "data", "user", "last")
        )
        proof.steady(Assert, valid, ready, *payload)
        proof.check(Assert(~(in_reset & valid)))
    proof.require(tmp_path, 3, 6)


def test_the_core_keeps_within_its_credits(tmp_path):
    ip = small_ip("codes")
    proof = Proof(ip, cut=["bus", "ledger", "codes_packer"])
    fifos = list(proof.parts(CreditFifo))
    assert len(fifos) == len(ip.core.ports)
    for fifo, inside in fifos:
        never_overflows(proof, fifo, inside)
        proof.check(Cover(fifo.i.valid))
    proof.require(tmp_path, ip.core.latency + 5, 20)
