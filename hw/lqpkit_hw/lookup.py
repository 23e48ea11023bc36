"""A writable table in block RAM."""

from typing import Any

import numpy as np
from amaranth.hdl import Array, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import nested
from lqpkit_hw.pipeline import RAM_LATENCY, delayed, ram

READERS = 2  # the ports of a block RAM
BANK_BITS = 14  # the deepest that a block RAM goes without a multiplexer behind it
SELECT_BITS = 2  # what one clock can choose from


class LookupTable(wiring.Component):
    """Looks up one or two indices a clock. Latency 3, and 1 more for each four-fold of banks.

    Writes borrow the last reader's port: a third would double the RAM, and with one reader the
    table suits a single-port RAM.
    """

    def __init__(self, words: np.ndarray, bits: int, readers: int) -> None:
        self._words, self._bits = words, bits
        index_bits = (len(words) - 1).bit_length()
        self._selections = range(BANK_BITS, index_bits, SELECT_BITS)
        self.latency = 1 + RAM_LATENCY + len(self._selections)
        super().__init__(
            {
                "index": In(nested(index_bits, readers)),
                "word": Out(nested(bits, readers)),
                "write": In(1),
                "write_index": In(index_bits),
                "write_word": In(bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        *others, last = self.index
        ports = [*others, Mux(self.write, self.write_index, last)]
        addresses = [delayed(m, port, 1, f"address{n}") for n, port in enumerate(ports)]
        word = delayed(m, self.write_word, 1, "write_word")

        found: list[list[Any]] = [[] for _ in self.index]
        for bank, start in enumerate(range(0, len(self._words), 1 << BANK_BITS)):
            contents = self._words[start : start + (1 << BANK_BITS)].tolist()
            m.submodules[f"bank{bank}"] = memory = ram(self._bits, len(contents), contents)
            write = memory.write_port()
            selected = self.write & (self.write_index[BANK_BITS:] == bank)
            m.d.comb += [
                write.en.eq(delayed(m, selected, 1, f"write{bank}")),
                write.addr.eq(addresses[-1]),
                write.data.eq(word),
            ]
            for reader, words in enumerate(found):
                read = memory.read_port()
                m.d.comb += read.addr.eq(addresses[reader])
                words.append(delayed(m, read.data, 1, f"found{reader}_{bank}"))

        for reader, words in enumerate(found):
            m.d.comb += self.word[reader].eq(self._select(m, words, addresses[reader]))
        return m

    def _select(self, m: Module, words: list[Any], address: Any) -> Any:
        ways = 1 << SELECT_BITS
        for stage, low in enumerate(self._selections):
            choice = delayed(m, address[low : low + SELECT_BITS], RAM_LATENCY + stage, "bank")
            groups = [Array(words[at : at + ways]) for at in range(0, len(words), ways)]
            words = [delayed(m, group[choice].as_value(), 1, "chosen") for group in groups]
        return words[0]
