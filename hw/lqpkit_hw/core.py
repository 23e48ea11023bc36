"""The streaming core: all the stages of a model, joined up."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit.model import Model
from lqpkit_hw import beats
from lqpkit_hw.cells.format import CellFormat
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.cells.stage import CellStage
from lqpkit_hw.coder import Coder
from lqpkit_hw.config import CoreConfig
from lqpkit_hw.external.coder import ExternalCoder
from lqpkit_hw.external.memory import MemoryLink, memory_signature
from lqpkit_hw.extractor import Extractor
from lqpkit_hw.formats import LaneFormat
from lqpkit_hw.framer import Framer
from lqpkit_hw.halver import Halver
from lqpkit_hw.histogram import Histogram
from lqpkit_hw.ledger import Ledger
from lqpkit_hw.onchip_coder import OnChipCoder
from lqpkit_hw.pipeline import delayed, delayed_beat
from lqpkit_hw.ports import LaneQueue, Packer
from lqpkit_hw.region import RegionMask
from lqpkit_hw.results import ResultPort, result_ports
from lqpkit_hw.scoring.format import ScoreFormat
from lqpkit_hw.scoring.plan import ScorePlan
from lqpkit_hw.scoring.reducer import Reducer
from lqpkit_hw.scoring.stage import ScoreStage
from lqpkit_hw.status import Fault
from lqpkit_hw.tables import band_images
from lqpkit_hw.window import Window

GATHER = 1  # the register in which several stages' `room` becomes one `proceed`


class BandStages:
    """One band's way from pixels to codes."""

    def __init__(self, model: Model, config: CoreConfig, index: int) -> None:
        self.band = band = model.bands[index]
        self.feature_index = sum(earlier.octave == 0 for earlier in model.bands[: index + 1]) - 1
        self.lanes = lanes = config.lanes_at(band.octave)
        self.window = Window(band.feature, lanes, config.max_beats(band.octave))
        self.extractor = Extractor(band.feature, lanes)
        self.to_patterns = (
            Framer.latency
            + config.detects(model) * Reducer.latency
            + band.octave * Halver.latency
            + self.window.latency
            + self.extractor.latency
        )
        self.coder: Coder = (
            ExternalCoder(band, lanes, GATHER + self.to_patterns, config.cache_entries)
            if config.is_external(band.feature)
            else OnChipCoder(band, lanes)
        )
        self.to_codes = self.to_patterns + self.coder.latency
        # The `room` outputs of the stages that take this band's patterns, and its codes.
        self.pattern_rooms: list[Any] = [self.coder.room]
        self.code_rooms: list[Any] = []


class Core(wiring.Component):
    """Video in, a beat of `config.lanes` pixels a clock, and a stream out for each of `ports`.

    i:         the video stream.
    settings:  sampled as a frame starts, which can be some clocks after its first beat was taken.
    hold:      start no new frame. With `discard`, whole frames are dropped instead of waiting.
    held:      `hold` is in force and no frame is inside, so that tables may take a `write`.
    idle:      no frame is inside.
    memory:    only with external tables; see `memory_signature`.
    latency:   the clocks from a beat of pixels to the codes that it completes.
    """

    def __init__(self, model: Model, config: CoreConfig) -> None:
        config.check_model(model)
        self._model, self._config = model, config
        self.ports = result_ports(model, config)
        self._bands = [BandStages(model, config, index) for index in range(len(model.bands))]
        self.latency = max(stages.to_codes for stages in self._bands)
        packets = {
            port.name: beats.packet_layout(port.format.data_bits, port.format.user_bits)
            for port in self.ports
        }
        memory = {"memory": Out(memory_signature(config))} if config.memory == "external" else {}
        super().__init__(
            {
                "i": In(stream.Signature(beats.video_layout(model.features[0], config.lanes))),
                "settings": In(beats.settings_layout(model, config.detects(model))),
                "hold": In(1),
                "discard": In(1),
                "held": Out(1),
                "idle": Out(1),
                "write": In(beats.flow(beats.TABLE_WRITE)),
                "events": Out(beats.EVENTS),
                **memory,
                **{name: Out(stream.Signature(packet)) for name, packet in packets.items()},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.framer = framer = Framer(self._model, self._config)
        m.submodules.ledger = ledger = Ledger(len(self.ports))
        wiring.connect(m, wiring.flipped(self.i), framer.i)
        pixels, slots = self._reduce(m, framer)
        self._join_bands(m, pixels, slots)
        self._route_table_writes(m)
        self._keep_account(m, framer, ledger)
        if self._config.memory == "external":
            self._link_memory(m, framer)

        for port, done in zip(self.ports, ledger.done, strict=True):
            results = self._results(m, port, slots)
            packer = m.submodules[f"{port.name}_packer"] = Packer(results.p.shape(), port.format)
            wiring.connect(m, results, packer.i)
            wiring.connect(m, packer.o, wiring.flipped(getattr(self, port.name)))
            m.d.comb += [packer.faults.eq(ledger.faults), done.eq(packer.done)]

        rooms = [room for stages in self._bands for room in stages.pattern_rooms]
        m.d.comb += framer.proceed.eq(delayed(m, Cat(rooms).all(), GATHER, "proceed"))
        for stages in self._bands:
            m.d.comb += stages.coder.proceed.eq(Cat(stages.code_rooms).all())
        return m

    def _reduce(self, m: Module, framer: Framer) -> tuple[Any, Any]:
        """The pixels that the bands see, and the settings of their frames."""
        if not self._config.detects(self._model):
            return framer.o, framer.slots
        reducer = Reducer(self._model.features[0], self._config.max_width, self.settings.shape())
        m.submodules.reducer = reducer
        _feed(m, framer.o, reducer.i)
        m.d.comb += [reducer.started.eq(framer.started), reducer.slots.eq(framer.slots)]
        return reducer.o, reducer.reduced

    def _join_bands(self, m: Module, pixels: Any, slots: Any) -> None:
        config, octaves = self._config, [pixels]
        for octave in range(1, max(band.octave for band in self._model.bands) + 1):
            halver = m.submodules[f"halver{octave}"] = Halver(
                self._model.features[0], config.lanes_at(octave - 1), config.max_beats(octave)
            )
            _feed(m, octaves[-1], halver.i)
            octaves.append(halver.o)

        for index, stages in enumerate(self._bands):
            source = octaves[stages.band.octave]
            for name in "window", "extractor", "coder":
                stage = m.submodules[f"{name}{index}"] = getattr(stages, name)
                _feed(m, source, stage.i)
                source = stage.o
            thresholds = [slot.thresholds[f"feature{stages.feature_index}"] for slot in slots]
            m.d.comb += stages.extractor.thresholds.eq(Cat(thresholds))

    def _route_table_writes(self, m: Module) -> None:
        valid, write = delayed_beat(m, self.write.valid, self.write.payload, 1, "write")
        first = 0
        for stages in self._bands:
            port = stages.coder.write
            m.d.comb += [
                port.valid.eq(valid),
                port.p.eq(write),
                port.p.table.eq(write.table - first),
            ]
            first += len(band_images(stages.band, self._config))

    def _keep_account(self, m: Module, framer: Framer, ledger: Ledger) -> None:
        failed = [
            Cat(s.coder.failed[slot] for s in self._bands).any() for slot in range(beats.SLOTS)
        ]
        for slot in range(beats.SLOTS):
            framing = framer.o.p.marks.slot == slot
            found = Mux(framing, framer.faults, 0) | Mux(failed[slot], Fault.MEMORY_ERROR.value, 0)
            m.d.comb += [ledger.started[slot].eq(framer.started & framing)]
            m.d.comb += [ledger.found[slot].eq(found)]
        m.d.comb += [
            framer.settings.eq(self.settings),
            framer.hold.eq(self.hold),
            framer.discard.eq(self.discard),
            framer.busy.eq(ledger.busy),
            self.idle.eq(~ledger.busy.any()),
            self.held.eq(self.hold & framer.closed & self.idle),
            self.events.started.eq(framer.started),
            self.events.dropped.eq(framer.dropped),
            self.events.finished.eq(ledger.finished),
            self.events.finished_bad.eq(ledger.finished_bad),
            self.events.faults.eq(ledger.found[0] | ledger.found[1]),
        ]

    def _link_memory(self, m: Module, framer: Framer) -> None:
        coders = [stages.coder for stages in self._bands]
        m.submodules.memory = link = MemoryLink(self._model, self._config, coders)
        wiring.connect(m, link.port, wiring.flipped(self.memory))
        m.d.comb += link.drained.eq(framer.closed & self.idle)
        with m.If(link.hold):
            m.d.comb += framer.hold.eq(1)

    def _results(self, m: Module, port: ResultPort, slots: Any) -> Any:
        """Build what feeds a port, and return its stream."""
        if port.kind == "histogram":
            return self._histogram(m, "histogram", slots)
        if isinstance(port.format, ScoreFormat):
            return self._scores(m, port.format.plan, slots)
        stages = self._bands[port.band]
        if isinstance(port.format, CellFormat):
            return self._cells(m, port.name, port.format.plan, stages, slots)
        assert isinstance(port.format, LaneFormat)
        source, rooms = stages.coder.o, stages.code_rooms
        if port.kind == "patterns":
            source, rooms = stages.extractor.o, stages.pattern_rooms
        queue = LaneQueue(source.p.shape(), port.format, GATHER + stages.to_codes)
        m.submodules[f"{port.name}_queue"] = queue
        _feed(m, source, queue.i)
        rooms.append(queue.room)
        return queue.o

    def _scores(self, m: Module, plan: ScorePlan, slots: Any) -> Any:
        if plan.cells:
            source = self._cells(m, "scored_cells", plan.cells, self._bands[0], slots)
        else:
            source = self._histogram(m, "scored_histogram", slots)
        stage = ScoreStage(self._model, plan, source.p.shape(), self.settings.shape())
        m.submodules.scorer = stage
        wiring.connect(m, source, stage.i)
        _feed(m, self.write, stage.write)
        coder_tables = sum(len(band_images(band, self._config)) for band in self._model.bands)
        m.d.comb += [stage.slots.eq(slots), stage.first_table.eq(coder_tables)]
        return stage.o

    def _cells(self, m: Module, name: str, plan: CellPlan, stages: BandStages, slots: Any) -> Any:
        m.submodules[f"{name}_stage"] = cells = CellStage(plan, GATHER + stages.to_codes)
        for size, slot in zip(cells.sizes, slots, strict=True):
            m.d.comb += [
                size.width.eq(slot.width >> stages.band.octave),
                size.height.eq(slot.height >> stages.band.octave),
            ]
        _feed(m, stages.coder.o, cells.i)
        stages.code_rooms.append(cells.room)
        return cells.o

    def _histogram(self, m: Module, name: str, slots: Any) -> Any:
        m.submodules[name] = histogram = Histogram(self._model, self._config)
        m.d.comb += histogram.occupied.eq(~self.idle)
        self._bands[0].pattern_rooms.append(histogram.room)
        for index, stages in enumerate(self._bands):
            m.submodules[f"{name}_region{index}"] = region = RegionMask(stages.band, self._config)
            m.d.comb += region.regions.eq(Cat(slot.region for slot in slots))
            _feed(m, stages.coder.o, region.i)
            _feed(m, region.o, getattr(histogram, f"band{index}"))
        return histogram.o


def _feed(m: Module, source: Any, sink: Any) -> None:
    """Join always-ready streams. Unlike with `connect`, a source may have several sinks."""
    m.d.comb += [sink.valid.eq(source.valid), sink.payload.eq(source.payload)]
