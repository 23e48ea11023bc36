"""The table and cascade coders in block RAM. A direct table is a cascade of one node."""

from itertools import product

from amaranth.hdl import Module

from lqpkit.codebook import Band
from lqpkit_hw.adders import Adders, Term
from lqpkit_hw.coder import Coder
from lqpkit_hw.lookup import READERS, LookupTable
from lqpkit_hw.pipeline import delayed, pass_marks


class OnChipCoder(Coder):
    """Walks `Feature.tree`, a beat a clock, with a copy of the tables for each two patterns."""

    def __init__(self, band: Band, lanes: int) -> None:
        super().__init__(band, lanes)
        self._band, self._adders = band, Adders()
        self._tables: list[tuple[int, LookupTable, list[Term]]] = []
        feature = band.feature
        sources = list(product(range(lanes), range(feature.channels)))
        self._codes = [
            code
            for start in range(0, len(sources), READERS)
            for halves in zip(
                *(self._walk(sources[start : start + READERS], h) for h in range(feature.halves)),
                strict=True,
            )
            for code in halves
        ]
        self.latency = max(code.clock for code in self._codes)

    def _walk(self, sources: list[tuple[int, int]], half: int) -> list[Term]:
        """The codes of one or two patterns, which share their tables."""
        feature = self._band.feature
        words: list[list[Term]] = []  # by node, then by source
        for position, node in enumerate(feature.tree):
            indices = []
            for reader, (lane, channel) in enumerate(sources):
                pattern = self.i.p.data[lane][channel][half]
                inputs = [words[child][reader] for child in node.children] or [
                    Term(pattern[digit], feature.radix - 1) for digit in node.digits
                ]
                indices.append(self._adders.mixed_radix(inputs, node.radices))
            contents = self._band.codebooks[half].tables[position]
            table = LookupTable(contents, node.word_bits, len(sources))
            self._tables.append((half * len(feature.tree) + position, table, indices))
            clock = indices[0].clock + table.latency
            words.append([Term(word, node.words - 1, clock) for word in table.word])
        return words[-1]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write = delayed(m, self.write.payload, 1, "write")
        selected = {
            number: delayed(m, self.write.valid & (self.write.p.table == number), 1, "selected")
            for number in sorted({number for number, _, _ in self._tables})
        }
        for copy, (number, table, indices) in enumerate(self._tables):
            m.submodules[f"table{copy}"] = table
            m.d.comb += [port.eq(i.value) for port, i in zip(table.index, indices, strict=True)]
            m.d.comb += [
                table.write.eq(selected[number]),
                table.write_index.eq(write.address),
                table.write_word.eq(write.data),
            ]
        m.d.comb += [
            self.o.p.data.eq(self._adders.aligned(self._codes)),
            self.room.eq(self.proceed),
        ]
        m.d.sync += self._adders.statements
        pass_marks(m, self.i, self.o, self.latency)
        return m
