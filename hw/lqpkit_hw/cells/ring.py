"""The ring of rows in which codes wait. Each engine holds the columns of its own strips."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lqpkit_hw.beats import SIZE_BITS, SLOTS, code_layout, flow, nested
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.cells.parts import registered, split, stock, wrapped
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.pipeline import delayed, delayed_beat, ram

SIZE = data.StructLayout({"width": SIZE_BITS, "height": SIZE_BITS})
SIZES = nested(SIZE, SLOTS)

# A row is in the ring, a frame has ended, or both.
ARRIVAL = data.StructLayout({"row": 1, "frame_end": 1})

# Beats that can wait while the ring is full. They bridge the time that narrow rows take to leave.
WAITING_BEATS = 256


def write_layout(plan: CellPlan) -> data.StructLayout:
    """A beat on its way to the engines whose `turn` it is."""
    return data.StructLayout(
        {
            "valid": 1,
            "turn": range(plan.engines // plan.beat_strips),
            "address": range(plan.ring_words),
            "codes": Value.cast(Signal(code_layout(plan.feature, plan.lanes)).data).shape(),
        }
    )


class RingWriter(wiring.Component):
    """Puts the rows that vote into the ring, a beat a clock, and drops the others.

    sizes:     with a height of 0 for a frame that has no cell; may settle a clock after `i` starts.
    release:   a pulse frees the oldest row.
    arrivals:  what has been written, in order.
    """

    _JUDGING = 3  # clocks before the queue

    def __init__(self, plan: CellPlan, in_flight: int) -> None:
        self._plan, self._in_flight = plan, in_flight
        super().__init__(
            {
                "i": In(flow(code_layout(plan.feature, plan.lanes))),
                "room": Out(1),
                "sizes": In(SIZES),
                "release": In(1),
                "write": Out(write_layout(plan)),
                "arrivals": Out(stream.Signature(ARRIVAL)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        entry = data.StructLayout({"codes": len(self.write.codes), "row_end": 1, "news": ARRIVAL})
        m.submodules.queue = queue = CreditFifo(
            entry, self._in_flight + self._JUDGING + 1, WAITING_BEATS
        )
        # Never full: it holds at most the ring's rows and the ends of the frames in the core.
        m.submodules.arrivals = arrivals = CreditFifo(ARRIVAL, 0, plan.ring_rows + SLOTS)
        wiring.connect(m, arrivals.o, wiring.flipped(self.arrivals))

        valid, beat = delayed_beat(m, self.i.valid, self.i.payload, 1, "beat")
        votes = self._row_votes(m, valid, beat.marks)
        valid, beat = delayed_beat(m, valid, beat, self._JUDGING - 1, "judged")
        m.d.sync += queue.i.valid.eq(valid & (votes | beat.marks.frame_end))
        fields = beat.data, beat.marks.row_end, votes, beat.marks.frame_end
        m.d.comb += [queue.i.p.eq(delayed(m, Cat(fields), 1, "entry")), self.room.eq(queue.room)]

        head, rows = queue.o, plan.ring_rows
        filled = head.valid & head.ready & head.p.row_end & head.p.news.row
        m.d.comb += head.ready.eq(stock(m, "free_row", rows, rows, self.release, filled))
        valid, taken = delayed_beat(m, head.valid & head.ready, head.p, 1, "taken")
        m.d.sync += [arrivals.i.valid.eq(valid & taken.row_end), arrivals.i.p.eq(taken.news)]
        self._place(m, valid & taken.news.row, taken)
        return m

    def _row_votes(self, m: Module, valid: Any, marks: Any) -> Any:
        """Two clocks later: whether the beat's row has patterns and lies within reach of a cell."""
        plan, margins = self._plan, self._plan.feature.shape.margins
        # Both count the row y: one as y + bottom, the other as y - reach + size.
        starts = margins.top + margins.bottom, margins.top - plan.reach + plan.size
        rows = []
        for name, start in zip(("lowest_row", "cell_row"), starts, strict=True):
            row = Signal(SIZE_BITS + 1, init=start, name=name)
            with m.If(valid & marks.row_end):
                m.d.sync += row.eq(Mux(marks.frame_end, start, row + 1))
            rows.append(delayed(m, row, 1, name))
        height, shift = (
            delayed(m, self.sizes[marks.slot].height, 1, "height"),
            exact_log2(plan.size),
        )
        has_patterns = delayed(m, rows[0] < height, 1, "has_patterns")
        return has_patterns & delayed(m, rows[1][shift:] <= height[shift:], 1, "within_reach")

    def _place(self, m: Module, valid: Any, beat: Any) -> None:
        plan = self._plan
        # The first strip starts `reach` columns left of the image.
        first_word, turns = plan.reach // plan.lanes, plan.engines // plan.beat_strips
        word, turn = Signal(range(plan.strip_words), init=first_word), Signal(range(turns))
        group, row_base = Signal(range(plan.max_groups)), Signal(range(plan.ring_words))
        with m.If(valid & beat.row_end):
            m.d.sync += [word.eq(first_word), turn.eq(0), group.eq(0)]
            m.d.sync += row_base.eq(wrapped(row_base, plan.pitch, plan.ring_rows))
        with m.Elif(valid):
            m.d.sync += word.eq(word + 1)
            with m.If(word.all()):
                m.d.sync += turn.eq(wrapped(turn, 1, turns))
                with m.If(turn == turns - 1):
                    m.d.sync += group.eq(group + 1)
        address = (row_base + Cat(word, group))[: len(row_base)]
        write = Cat(valid, turn, address, beat.codes)
        m.d.comb += self.write.eq(delayed(m, write, 1, "write"))


def ring_words(m: Module, plan: CellPlan, engine: int, write: Any, address: Any) -> Any:
    """Build one engine's part of the ring, and return the word at `address`, two clocks later.

    `write` lands in the RAM two clocks later too.
    """
    turns = plan.engines // plan.beat_strips
    lanes = split(delayed(m, write.codes, 1, "written_codes"), plan.lanes)
    # Where a beat is as wide as a strip, strips straddle beats, and each half needs its own RAM.
    pieces = 2 if plan.bilinear and plan.lanes >= plan.size else 1
    pixels, words = plan.word_pixels // pieces, []
    for piece in range(pieces):
        column = engine * plan.word_pixels + (piece - pieces + 1) * pixels
        turn, lane = divmod(column, plan.lanes)
        codes = Cat(lanes[lane : lane + pixels])
        m.submodules[f"ring{piece}"] = memory = ram(len(codes), plan.ring_words)
        store, load = memory.write_port(), memory.read_port()
        # Columns left of a group's first cell arrive with the group before.
        at = write.address + 1 if turn < 0 else write.address
        m.d.comb += [
            store.en.eq(delayed(m, write.valid & (write.turn == turn % turns), 1, "storing")),
            store.addr.eq(registered(m, at, len(write.address), "written_address")),
            store.data.eq(codes),
            load.addr.eq(address),
        ]
        words.append(delayed(m, load.data, 1, f"ring_word{piece}"))
    return Cat(words)
