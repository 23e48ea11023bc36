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
from lqpkit.scoring.answers import Answer
from lqpkit.scoring.job import Job, check_picture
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
    answer:        a classifier's map or a detector's boxes, whose arrays are among the others.
    frames:        one for each level of a detector's pyramid. The counts above cover them all.
    """

    arrays: dict[str, np.ndarray]
    pixels: int
    cycles: int
    input_stalls: int
    config: CoreConfig
    lookups: int = 0
    memory_reads: int = 0
    answer: Answer | None = None
    frames: int = 1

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
    levels: int | None = None,
    threshold: float | None = None,
    picture: PathLike | None = None,
    **core: Any,
) -> Simulation:
    """Stream an image through a core at full rate, and save the arrays in `output` if given.

    The core is `config`, or has the `CoreConfig` settings in `core`, such as `lanes=8`. By default
    it is large enough for the image and puts out codes, the histogram and any cells. With
    `memory="external"`, `memory_latency`, `memory_interval` and `memory_model` set the `Memory`.
    A classifier or detector puts out scores instead, which `picture` draws; see `scoring.Job`.
    """
    refuse_overwriting([model, image], [output, waveform, picture])
    model = load(model)
    source = open_image(image, depth)
    memory = Memory.take(core, config)
    config = fit_core(model, [source], config, core)
    scored = "scores" in config.outputs
    check_picture(picture, scored)
    job = Job(model, source, scored, levels, threshold)
    frames = [Frame(pixels, source.name, region, level) for pixels, level in job.frames]
    host = Host(model, config, Script(memory=memory))
    for frame in frames:
        host.send(frame)
    host.await_results()
    counters = ("memory_lookups", "memory_reads") if config.memory == "external" else ()
    reads = [host.read(counter) for counter in counters]
    recording = play(model, config, host.script, simulator, Waveform.at(waveform))
    if recording.hang:
        raise CheckFailed(recording.hang)
    ports, answer = result_ports(model, config), None
    arrays = dict(_array(model, port, recording, frames[0]) for port in ports[scored:])
    if scored:
        scores = [_array(model, ports[0], recording, f, n)[1] for n, f in enumerate(frames)]
        answer = job.answer(scores)
        arrays = answer.arrays | arrays
        if picture:
            answer.draw(picture, source)
    if output:
        save_arrays(output, arrays)
    cycles = recording.last_clock - int(recording.sent[0]) + 1
    lookups, misses = map(recording.value, reads) if reads else (0, 0)
    pixels, stalls = sum(frame.pixels for frame in frames), recording.input_stalls
    return Simulation(arrays, pixels, cycles, stalls, config, lookups, misses, answer, len(frames))


def _array(
    model: Model, port: ResultPort, recording: Recording, frame: Frame, number: int = 0
) -> tuple[str, np.ndarray]:
    packet = recording.packets[port.name][number]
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
