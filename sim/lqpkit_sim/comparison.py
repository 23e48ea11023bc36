"""Compares the packets of the hardware with those that the model prescribes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lqpkit.model import Model
from lqpkit.scoring.job import seen_image
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.formats import Packet
from lqpkit_hw.results import ResultPort, expected_array, result_ports
from lqpkit_hw.status import FRAME_NUMBER_AT, STATUS_BITS, Status
from lqpkit_sim.frames import Frame
from lqpkit_sim.recording import Recording, TimedPacket

STAGES = ("patterns", "codes", "cells", "histogram", "scores")  # in the order of the data


@dataclass(frozen=True)
class Mismatch:
    """One result of one frame that is wrong in `count` values, and where it first is."""

    frame: str
    stage: str  # the name of the array
    detail: str
    clock: int
    count: int = 1
    pixel: tuple[int, int] | None = None  # x and y, at the stage's octave

    def __str__(self) -> str:
        return f"{self.stage} of {self.frame}: {self.detail} (clock {self.clock})"


def compare_frames(
    model: Model, config: CoreConfig, frames: Sequence[Frame], recording: Recording
) -> Iterator[Mismatch]:
    """Frame by frame, and stage by stage. The frames are all that were sent since the reset."""
    ports = sorted(result_ports(model, config), key=lambda port: STAGES.index(port.kind))
    for number, frame in enumerate(frames):
        for port in ports:
            packets = recording.packets[port.name]
            if number >= len(packets):
                detail = f"it never ended: {recording.hang}"
                yield Mismatch(frame.name, port.name, detail, recording.last_clock)
            elif found := compare_packet(model, config, port, frame, number, packets[number]):
                yield found
    for port in ports:
        for packet in recording.packets[port.name][len(frames) :]:
            yield Mismatch("no frame", port.name, "a packet too many", int(packet.clocks[0]))


def compare_packet(
    model: Model,
    config: CoreConfig,
    port: ResultPort,
    frame: Frame,
    number: int,
    packet: TimedPacket,
) -> Mismatch | None:
    """Every bit counts: values, padding, markers and the status of good frame `number`."""
    image = seen_image(model, frame.planes, frame.level)
    array = expected_array(model, config, port, image, frame.region, frame.level)
    expected = port.format.encode(array, Status(number % (1 << STATUS_BITS - FRAME_NUMBER_AT)))
    if np.array_equal(packet.data, expected.data) and np.array_equal(packet.user, expected.user):
        return None
    beat = _first_wrong_beat(packet, expected)
    clock = int(packet.clocks[beat])
    if len(packet.data) == len(expected.data):
        found = port.format.decode(packet, image.height, image.width)
        if count := int(np.count_nonzero(found != array)):
            index = _first_wrong_index(port, found != array)
            place, pixel = _place(model, port, index)
            detail = f"{place} is {found[index]} in the hardware and {array[index]} in the model"
            return Mismatch(frame.name, port.name, detail, clock, count, pixel)
    return Mismatch(frame.name, port.name, _framing(packet, expected, beat), clock)


def _first_wrong_beat(packet: Packet, expected: Packet) -> int:
    both = min(len(packet.data), len(expected.data))
    wrong = (packet.data[:both] != expected.data[:both]).any(axis=1)
    wrong |= packet.user[:both] != expected.user[:both]
    return int(wrong.argmax()) if wrong.any() else both - 1


def _first_wrong_index(port: ResultPort, wrong: np.ndarray) -> tuple[int, ...]:
    """In raster order, whichever channel or half it is in."""
    if port.kind in ("patterns", "codes"):
        row, column, channel, half, *digit = _first(np.moveaxis(wrong, (2, 3), (0, 1)))
        return channel, half, row, column, *digit
    return _first(wrong)


def _first(wrong: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))


def _place(
    model: Model, port: ResultPort, index: tuple[int, ...]
) -> tuple[str, tuple[int, int] | None]:
    if port.kind == "histogram":
        return f"bin {index[0]}", None
    if port.kind == "scores" and len(index) == 2:
        return f"the {('row', 'column', 'score')[index[1]]} of window {index[0]}", None
    if port.kind == "scores":
        return f"the {('class', 'margin')[index[2]]} at row {index[0]}, column {index[1]}", None
    if port.kind == "cells":
        return "row {}, column {}, bin {}".format(*index), None
    channel, half, row, column, *digit = index
    margins = model.bands[port.band].feature.shape.margins
    x, y = column + margins.left, row + margins.top
    place = f"pixel x={x}, y={y}, channel {channel}, half {half}"
    return place + "".join(f", digit {n}" for n in digit), (x, y)


def _framing(packet: Packet, expected: Packet, beat: int) -> str:
    if not packet.status.good:
        return f"a good frame is marked {packet.status.faults.name}"
    if len(packet.data) != len(expected.data):
        return f"{len(packet.data)} beats came instead of {len(expected.data)}"
    if packet.user[beat] != expected.user[beat]:
        return f"beat {beat} has TUSER {packet.user[beat]:#x} instead of {expected.user[beat]:#x}"
    found, wanted = (bytes(each.data[beat, ::-1]).hex() for each in (packet, expected))
    return f"beat {beat} has TDATA {found} instead of {wanted}"
