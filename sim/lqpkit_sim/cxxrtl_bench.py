"""Plays a script on the core's Verilog, compiled together with bench.cc."""

import ctypes
from ctypes import c_char_p, c_int64, c_void_p
from os import fsencode

import numpy as np

from lqpkit.model import Model
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.export import core_verilog
from lqpkit_hw.results import result_ports
from lqpkit_sim.compiled_memory import CompiledMemory, memory_glue
from lqpkit_sim.native import CompiledDesign, compile_design, cpp_name, cpp_source
from lqpkit_sim.recording import RUNAWAY_FACTOR, Trace, Waveform
from lqpkit_sim.script import CLOCK, LAST, SINK_BITS, Op, Script, row_words

_SLICE = 1 << 15  # clocks between returns to Python, which collects results and sees Ctrl-C


class _Run(ctypes.Structure):
    """`Run` of bench.cc."""

    _fields_ = (
        *((name, c_void_p) for name in ("steps", "outcomes", "video", "pauses")),
        *((name, c_void_p) for name in ("results", "result_counts", "memory")),
        ("waveform", c_char_p),
        *((name, c_int64) for name in ("step_count", "pause_count", "patience")),
        *((name, c_int64) for name in ("first_traced", "last_traced")),
        *((name, c_int64) for name in ("clock", "step", "input_stalls")),
    )


def build(model: Model, config: CoreConfig, *, traced: bool = False) -> CompiledDesign:
    ports = result_ports(model, config)
    defines = {
        **{op.name: op.value for op in Op},
        "LAST": f"{LAST}u",
        "SINK_BITS": SINK_BITS,
        "RUNAWAY_FACTOR": RUNAWAY_FACTOR,
        "WAVEFORM": int(traced),
        "PORT_COUNT": len(ports),
        "RESULT_PORTS(X)": " ".join(f"X({n}, {cpp_name(p.prefix)})" for n, p in enumerate(ports)),
    }
    glue = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    glue += memory_glue(config) + cpp_source("bench.cc")
    return compile_design(core_verilog(model, config), config.name, "aclk", glue, traced=traced)


def play(model: Model, config: CoreConfig, script: Script, waveform: Waveform | None) -> Trace:
    design = build(model, config, traced=waveform is not None)
    widths = [row_words(port.format.data_bits) for port in result_ports(model, config)]
    buffers = [np.empty((_SLICE, width), np.uint32) for width in widths]
    addresses = np.array([buffer.ctypes.data for buffer in buffers], np.uintp)
    steps, video = np.array(script.steps, np.int64), script.video
    outcomes, counts = np.zeros((len(steps), 3), np.int64), np.zeros(len(buffers), np.int64)
    arrays = steps, outcomes, video, script.pauses, addresses, counts
    memory = CompiledMemory(script)
    run = _Run(*(array.ctypes.data for array in arrays), memory.address)
    run.step_count, run.pause_count, run.patience = len(steps), len(script.pauses), script.patience
    if waveform:
        run.waveform = fsencode(waveform.path)
        run.first_traced, run.last_traced = waveform.clocks[0], waveform.clocks[-1]

    library = design.library
    library.open_bench.restype = c_void_p
    bench = c_void_p(library.open_bench(c_void_p(design.contents.ctypes.data)))
    taken: list[list[np.ndarray]] = [[] for _ in buffers]
    try:
        running = True
        while running:
            counts[:] = 0
            running = library.advance(bench, ctypes.byref(run), c_int64(_SLICE))
            for slices, buffer, count in zip(taken, buffers, counts, strict=True):
                slices.append(buffer[:count].copy())
    finally:
        library.close_bench(bench)
    memory.check()
    beats = [np.concatenate(slices) for slices in taken]
    return Trace(beats, video[:, CLOCK], outcomes[: run.step], run.input_stalls)
