"""One image through the hardware: arrays in, arrays out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lqpkit.codebook import band_name
from lqpkit.errors import CheckFailed
from lqpkit.extraction import refuse_overwriting
from lqpkit.files import PathLike
from lqpkit.images import ImageLike, open_image
from lqpkit.model import Model
from lqpkit.model_file import load, save_arrays
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.results import Region, ResultPort, result_ports
from lqpkit_sim.fitting import fit_core
from lqpkit_sim.frames import Frame, Host
from lqpkit_sim.memory import Memory
from lqpkit_sim.player import play
from lqpkit_sim.recording import Recording, Waveform
from lqpkit_sim.script import Script


@dataclass(frozen=True, eq=False)
class Simulation:
    """
    arrays:        the results, named and shaped as by `lqpkit.extract`.
    cycles:        clocks from the first pixel in to the last result out.
    input_stalls:  clocks in which the core kept a beat of pixels waiting.
    lookups, memory_reads:  for external tables, the patterns looked up and those that missed.
    """

    arrays: dict[str, np.ndarray]
    pixels: int
    cycles: int
    input_stalls: int
    config: CoreConfig
    lookups: int = 0
    memory_reads: int = 0

    @property
    def hit_rate(self) -> float:
        return 1 - self.memory_reads / max(1, self.lookups)

    @property
    def pixels_per_clock(self) -> float:
        return self.pixels / self.cycles


def simulate(
    model: Model | PathLike,
    image: ImageLike,
    output: PathLike | None = None,
    *,
    config: CoreConfig | None = None,
    simulator: str = "cxxrtl",
    region: Region | None = None,
    depth: int | None = None,
    waveform: PathLike | None = None,
    **core: Any,
) -> Simulation:
    """Stream an image through a core at full rate, and save the arrays in `output` if given.

    The core is `config`, or has the `CoreConfig` settings in `core`, such as `lanes=8`. By default
    it is large enough for the image and puts out codes, the histogram and any cells. With
    `memory="external"`, `memory_latency`, `memory_interval` and `memory_model` set the `Memory`.
    """
    refuse_overwriting([model, image], [output, waveform])
    model = load(model)
    source = open_image(image, depth)
    memory = Memory.take(core, config)
    config = fit_core(model, [source], config, core)
    frame = Frame.of(source, model, region)
    host = Host(model, config, Script(memory=memory))
    host.send(frame)
    host.await_results()
    counters = ("memory_lookups", "memory_reads") if config.memory == "external" else ()
    reads = [host.read(counter) for counter in counters]
    recording = play(model, config, host.script, simulator, Waveform.at(waveform))
    if recording.hang:
        raise CheckFailed(recording.hang)
    arrays = dict(_array(model, port, recording, frame) for port in result_ports(model, config))
    if output:
        save_arrays(output, arrays)
    cycles = recording.last_clock - int(recording.sent[0]) + 1
    counts = map(recording.value, reads)
    return Simulation(arrays, frame.pixels, cycles, recording.input_stalls, config, *counts)


def _array(
    model: Model, port: ResultPort, recording: Recording, frame: Frame
) -> tuple[str, np.ndarray]:
    packet = recording.packets[port.name][0]
    if not packet.status.good:
        raise CheckFailed(f"the core marked the frame as bad: {packet.status.faults.name}")
    array = np.ascontiguousarray(port.format.decode(packet, *frame.size))
    if port.kind != "patterns":
        return port.name, array
    feature = model.bands[port.band].feature
    if not feature.has_pattern_numbers:
        return band_name("digits", port.band), array
    kind = np.min_scalar_type(feature.possible_patterns - 1)
    return port.name, array @ np.array([feature.radix**n for n in range(feature.digits)], kind)
