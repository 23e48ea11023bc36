"""Takes the initial words of RAMs out of Verilog, to be loaded when a simulation starts.

Yosys needs about half a millisecond for each such word, which is minutes for a wide core.
"""

import re

import numpy as np

_DECLARATION = re.compile(r"(?m)^  reg \[(?P<top>\d+):0\] (?P<ram>\S+ ?) \[(?P<last>\d+):0\];\n")
_WORDS = re.compile(r"(?:  initial begin \S+ ?\[\d+\]=.* end\n)+")
_ZEROS = re.compile(r"  integer \w+;\n  initial begin\n(?:    for \(.*'h0;\n)+  end\n")


def lift_contents(verilog: str) -> tuple[str, np.ndarray]:
    """The Verilog without them, and the words in 32-bit pieces, least significant first.

    A RAM gets the attribute `lifted_at`, the position of its first piece. Only the forms that
    `lqpkit_hw.export` writes are lifted; any other stays, and is merely slow.
    """
    text, pieces, position = [], bytearray(), 0
    for ram in _DECLARATION.finditer(verilog):
        text.append(verilog[position : ram.start()])
        initial = _ZEROS.match(verilog, ram.end())  # a simulated RAM starts as zeros anyway
        if not initial and (initial := _WORDS.match(verilog, ram.end())):
            text.append(f"  (* lifted_at = {len(pieces) // 4} *)\n")
            pieces += _image(initial[0], int(ram["top"]) // 32 + 1, int(ram["last"]) + 1)
        text.append(ram[0])
        position = (initial or ram).end()
    return "".join(text) + verilog[position:], np.frombuffer(pieces, np.uint32)


def _image(statements: str, word_pieces: int, depth: int) -> bytes:
    words = [0] * depth
    for address, digits in re.findall(r"\[(\d+)\]=\d+'h(\w+);", statements):
        words[int(address)] = int(digits, 16)
    return b"".join([word.to_bytes(4 * word_pieces, "little") for word in words])
