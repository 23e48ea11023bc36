"""A board in use: its core checked, its tables loaded, and frames sent through it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lqpkit.errors import CheckFailed, InputError
from lqpkit.images import ImageLike, open_image, planes
from lqpkit.model import Model
from lqpkit.progress import track
from lqpkit.scoring.job import seen_image
from lqpkit.scoring.levels import Level
from lqpkit.scoring.quantization import window_scorer
from lqpkit_boards.connection import Connection, RegisterBus, Watchdog
from lqpkit_boards.protocol import BAUD, FRAMES, Channel
from lqpkit_hw.driver import Driver, Write
from lqpkit_hw.external.image import memory_checksum
from lqpkit_hw.formats import Packet
from lqpkit_hw.results import Region, ResultPort, result_ports
from lqpkit_hw.status import STATUS_BITS, Status
from lqpkit_hw.video import pack_video

PROGRESS_BYTES = 4096


class _LinkDriver(Driver):
    bus: RegisterBus

    def send(self, writes: Iterable[Write]) -> None:
        super().send(writes)
        self.bus.flush()


@dataclass
class _Inbox:
    """What has come from one result port, and how many bytes of pixels to offer with it next."""

    portion: int
    data: bytearray = field(default_factory=bytearray)
    ended: bool = False


class Session:
    """Opens the port, checks that the core was built for a model of this shape, and loads it."""

    def __init__(self, model: Model, port: str, baud: int = BAUD) -> None:
        self.model, self.connection = model, Connection(port, baud)
        self.frames = 0  # started so far
        try:
            self._driver = _LinkDriver(RegisterBus(self.connection), model)
            self.config = self._driver.config
            self.ports = result_ports(model, self.config)
            external = self.config.memory == "external"
            self._driver.load_model(model, store=self._store if external else None)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def process(
        self, image: ImageLike, region: Region | None = None, level: Level | None = None
    ) -> dict[str, np.ndarray]:
        """The core's arrays for an image, named as the model names them.

        A detector's core first reduces the image as `level` says.
        """
        feature = self.model.features[0]
        source = open_image(image)
        source.require_size(*self.model.min_size)
        height, width = source.height, source.width
        if width > self.config.max_width or height > self.config.max_height:
            raise InputError(
                f"{source.name} is {width} x {height} pixels, but the board was built for at most "
                f"{self.config.max_width} x {self.config.max_height} (--max-width, --max-height)"
            )
        pixels = planes(source, feature)
        self.start_frames(height, width, region=region, level=level)
        if level:
            seen = seen_image(self.model, pixels, level)
            height, width = seen.height, seen.width
        video = pack_video(pixels, feature, self.config.lanes).data.tobytes()
        inboxes = [_Inbox(self.connection.largest_payload) for _ in self.ports]
        steps = len(video) // PROGRESS_BYTES + 1
        for _ in track(self._exchange(video, inboxes), "Sending an image", steps):
            pass
        return {
            port.name: port.format.decode(self._packet(port, bytes(inbox.data)), height, width)
            for port, inbox in zip(self.ports, inboxes, strict=True)
        }

    def start_frames(
        self,
        height: int,
        width: int,
        *,
        region: Region | None = None,
        level: Level | None = None,
        generated: int = 0,
    ) -> None:
        """Expect one frame from the link, or start so many from the pattern generator."""
        if self.config.detects(self.model):
            level = level or Level(0, window_scorer(self.model).threshold)
            self._driver.send(self._driver.writes.level(level))
        self._driver.set_frame(height, width, region)
        sizes = {"beats": -(-width // self.config.lanes) - 2, "rows": height - 2}
        frames = FRAMES.const(sizes | {"frames": generated or 1, "generated": generated > 0})
        self.connection.send(Channel.SOURCE, frames.as_bits().to_bytes(FRAMES.size // 8, "little"))
        self.frames += generated or 1

    def _exchange(self, video: bytes, inboxes: list[_Inbox]) -> Iterator[None]:
        """Each request offers pixels and empties one port. Yields at every `PROGRESS_BYTES`."""
        sent, watch = 0, Watchdog()
        while waiting := [(n, inbox) for n, inbox in enumerate(inboxes) if not inbox.ended]:
            for number, inbox in waiting:
                offered = video[sent : sent + inbox.portion]
                reply = self.connection.request(Channel.VIDEO + number, offered)
                inbox.data += reply.data
                inbox.ended = reply.flag
                # Results hold the pixels back, and those not taken must be sent again.
                inbox.portion = min(self.connection.largest_payload, reply.taken * 9 // 8 + 16)
                watch.note(reply.taken + len(reply.data))
                if (sent + reply.taken) // PROGRESS_BYTES > sent // PROGRESS_BYTES:
                    yield
                sent += reply.taken

    def _packet(self, port: ResultPort, data: bytes) -> Packet:
        used, status_bytes = port.format.used_bits // 8, STATUS_BITS // 8
        beats, stray = divmod(len(data) - status_bytes, used)
        status = Status.from_word(int.from_bytes(data[-status_bytes:], "little"))
        if not status.good:
            raise CheckFailed(f"the core marked its {port.name} as bad: {status.faults.name}")
        if stray or status.frame != (self.frames - 1) % (1 << 16):
            raise CheckFailed(f"the core's {port.name} is out of step; try a lower --clock")
        rows = np.zeros((beats + 1, port.format.data_bits // 8), np.uint8)
        rows[:-1, :used] = np.frombuffer(data[:-status_bytes], np.uint8).reshape(beats, used)
        return Packet(rows, np.zeros(len(rows), np.uint32))

    def _store(self, image: np.ndarray) -> None:
        """This takes minutes, so it is skipped if the board's tag shows that it has the image."""
        link, size = self.connection, self.connection.largest_payload
        tag = (memory_checksum(image) or 1).to_bytes(4, "little")
        if link.request(Channel.MEMORY_TAG).data == tag:
            return
        link.send(Channel.MEMORY_TAG, bytes(len(tag)))
        for start in track(range(0, len(image), size), "Loading the SDRAM"):
            link.send(Channel.MEMORY, image[start : start + size].tobytes())
        link.send(Channel.MEMORY_TAG, tag)
