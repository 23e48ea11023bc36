"""Line buffers, and the window of pixels around each lane."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.feature import Feature
from lqpkit_hw.beats import beat_layout, flow, nested, pixel_layout, window_layout
from lqpkit_hw.pipeline import RAM_LATENCY, data_register, delayed, delayed_beat, ram


class LineBuffer(wiring.Component):
    """Puts each pixel under those of the rows above it. Latency 3, a beat a clock.

    `o` holds data[lane][row][channel], top row first, and keeps it until the next beat.
    """

    latency = RAM_LATENCY + 1

    def __init__(self, feature: Feature, lanes: int, max_beats: int) -> None:
        self._lanes, self._max_beats = lanes, max_beats
        self._rows, window_columns = feature.shape.window
        self._min_beats = -(-window_columns // lanes)
        self._column = nested(feature.pixel_bits, self._rows, feature.channels)
        self._above = nested(feature.pixel_bits, lanes, self._rows - 1, feature.channels)
        columns = beat_layout(lanes, nested(self._column, lanes))
        super().__init__({"i": In(flow(pixel_layout(feature, lanes))), "o": Out(flow(columns))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, beat = delayed_beat(m, self.i.valid, self.i.payload, RAM_LATENCY, "beat")
        out = data_register(self.o.payload.shape(), "columns")
        above = self._rows_above(m, valid, beat, out.data) if self._rows > 1 else None
        m.d.comb += self.o.payload.eq(out)
        m.d.sync += self.o.valid.eq(valid)
        with m.If(valid):
            m.d.sync += out.marks.eq(beat.marks)
            for lane in range(self._lanes):
                column = beat.data[lane] if above is None else Cat(above[lane], beat.data[lane])
                m.d.sync += out.data[lane].eq(column)
        return m

    def _rows_above(self, m: Module, valid: Any, beat: Any, newest: Any) -> Any:
        m.submodules.rows = rows = ram(self._above, self._max_beats)
        read, write = rows.read_port(), rows.write_port()
        position = Signal.like(read.addr)
        with m.If(self.i.valid):
            m.d.sync += position.eq(Mux(self.i.p.marks.row_end, 0, position + 1))
        stored = delayed(m, read.data, 1, "stored")
        above = Signal(self._above)
        m.d.comb += [
            read.addr.eq(position),
            write.addr.eq(delayed(m, position, RAM_LATENCY, "position")),
            write.en.eq(valid),
            write.data.eq(self._lower_rows(map(Cat, above, beat.data))),
            above.eq(stored),
        ]
        if self._min_beats > RAM_LATENCY:
            return above

        # A row of one or two beats is needed again before the RAM has it, so registers stand in.
        recent = Signal(2, init=0b11)  # whether each of the last two beats ended a row
        one_beat, two_beats = Signal(), Signal()
        previous = data_register(self._above, "previous")
        with m.If(valid):
            m.d.sync += [recent.eq(Cat(beat.marks.row_end, recent))]
            m.d.sync += previous.eq(self._lower_rows(newest))
            with m.If(beat.marks.row_end):
                m.d.sync += [one_beat.eq(recent[0]), two_beats.eq(recent[1])]
        with m.If(two_beats):
            m.d.comb += above.eq(previous)
        if self._min_beats == 1:
            with m.If(one_beat):
                m.d.comb += above.eq(self._lower_rows(newest))
        return above

    def _lower_rows(self, columns: Any) -> Any:
        pixel_bits = self._column.size // self._rows
        return Cat(Cat(column)[pixel_bits:] for column in columns)


class Window(wiring.Component):
    """Gives each lane its neighbourhood, in image coordinates. A beat a clock.

    Only rows that have patterns come out, and the mask leaves out the side margins. A row's last
    beat leaves by itself, `latency` clocks after it came.
    """

    def __init__(self, feature: Feature, lanes: int, max_beats: int) -> None:
        self._lanes, self._margins = lanes, feature.shape.margins
        self._lines = LineBuffer(feature, lanes, max_beats)
        # A lane looks so many whole beats ahead, and some lanes into one beat more.
        self._beats_ahead, self._overhang = divmod(self._margins.right, lanes)
        self.latency = self._lines.latency + bool(self._overhang)
        super().__init__(
            {
                "i": In(flow(pixel_layout(feature, lanes))),
                "o": Out(flow(window_layout(feature, lanes))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = self._lines
        wiring.connect(m, wiring.flipped(self.i), lines.i)
        newest = lines.o.p

        fresh = list(newest.data)[: self._overhang or self._lanes]
        history = [
            data_register(newest.data[0].shape(), f"column{index}")
            for index in range(len(self.o.p.data) - len(fresh))
        ]
        with m.If(lines.o.valid):
            for column, later in zip(history, [*history, *newest.data][self._lanes :], strict=True):
                m.d.sync += column.eq(later)
        m.d.comb += self.o.p.data.eq(Cat(*history, *fresh))

        if not self._overhang:
            self._mark(m, lines.o.valid, newest.marks, newest.marks.mask)
            return m

        # A beat waits for the next one, unless it ends its row.
        waiting, marks = Signal(), data_register(newest.marks.shape(), "waiting_marks")
        step = waiting & (lines.o.valid | marks.row_end)
        m.d.sync += waiting.eq(lines.o.valid | waiting & ~marks.row_end)
        with m.If(lines.o.valid):
            m.d.sync += marks.eq(newest.marks)
        inside = Cat(marks.mask, Mux(marks.row_end, 0, newest.marks.mask))
        self._mark(m, step, marks, inside[self._overhang :])
        return m

    def _mark(self, m: Module, step: Any, marks: Any, right_inside: Any) -> None:
        left, _, top, bottom = self._margins
        lanes, ahead = self._lanes, self._beats_ahead
        beats_seen = _tally(m, "beats", ahead - (-left // lanes), step, marks.row_end)
        rows_seen = _tally(m, "rows", top + bottom, step & marks.row_end, marks.frame_end)
        m.d.comb += [
            self.o.valid.eq(step & (rows_seen[-1] & beats_seen[ahead] | marks.frame_end)),
            self.o.p.marks.eq(marks),
        ]
        for lane in range(lanes):
            left_inside = beats_seen[ahead + max(0, -((lane - left) // lanes))]
            m.d.comb += self.o.p.marks.mask[lane].eq(
                rows_seen[-1] & left_inside & right_inside[lane]
            )


def _tally(m: Module, name: str, most: int, step: Any, restart: Any) -> Any:
    """Bit n, up to `most`, tells that n steps have passed since the last one that restarted."""
    if not most:
        return Const(1)
    seen = Signal(most, name=f"{name}_seen")
    with m.If(step):
        m.d.sync += seen.eq(Mux(restart, 0, Cat(1, seen)))
    return Cat(1, seen)
