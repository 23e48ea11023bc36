"""Rearranges the C++ that Yosys writes, so that it compiles and runs several times as fast.

No statement of the design changes or moves past another.
"""

import re

_PART_SIZE = 4000  # characters; compile time grows faster than a function's length


def adapt(code: str, clock: str) -> str:
    """The text of design.h, with the macros that ticker.h needs. `clock` is a C++ name."""
    rams = re.findall(r"// \\lifted_at: (\d+)\n(?:\s*//.*\n)*\s*memory<\d+> (\w+)", code)
    edges = re.findall(r"= this->(\w+edge_\w+)\(\);", code)
    one_pass = edges == [f"posedge_{clock}"] and "bool converged = true;" in code
    design = re.findall(r"(?m)^struct (\w+) : public module", code)[-1]
    code = _cheap_constructor(re.sub(r"(?m)^\s*//.*\n", "", code), design)
    if one_pass:
        code = _always_rising(code, clock)
    return (
        f"#define DESIGN cxxrtl_design::{design}\n"
        f"#define CLOCK_PORT {clock}\n"
        f"#define ONE_PASS {int(one_pass)}\n"
        f"#define LIFTED_RAMS(X) {' '.join(f'X({name}, {at})' for at, name in rams)}\n"
        + _split_eval(code, design)
    )


def _cheap_constructor(code: str, design: str) -> str:
    start, end = code.index(f"void {design}::reset()"), code.index(f"bool {design}::eval(")
    not_zero = re.sub(r".*\{0u(,0u)*\};\n", "", code[start:end])  # registers are born as zero
    code = code[:start] + not_zero + code[end:]
    return code.replace(f"\t{design}() {{", f"\tCXXRTL_EXTREMELY_COLD {design}() {{")


def _always_rising(code: str, clock: str) -> str:
    """Make each `eval` a rising edge, and each `commit` a plain copy."""
    code = code.replace(f"if (posedge_{clock}) {{", "{")
    code = re.sub(r"\b(wire|memory)<", r"quick_\1<", code)
    code = re.sub(r"if \((\w+)\.commit\(observer\)\) changed = true;", r"\1.latch();", code)
    return re.sub(r"(?:\t\t\w+\.latch\(\);\n)+", lambda run: _in_parts(run[0], r"\t"), code)


def _split_eval(code: str, design: str) -> str:
    """Cut `eval` into short functions. Its local variables become members."""
    start = rf"bool {design}::eval\(.*\n(?:\tbool .*\n)*"
    found = re.search(rf"{start}((?:\tvalue<\d+> \w+;\n)*)((?s:.*?))\treturn converged;", code)
    assert found
    body = _in_parts(found[2], r"\t(?:\{|if \(\w+edge_|[pi]_|auto )")
    code = code[: found.start(1)] + body + code[found.end(2) :]
    opening = f"struct {design} : public module {{\n"
    return code.replace(opening, opening + found[1])


def _in_parts(statements: str, statement_start: str) -> str:
    parts = [""]
    for statement in re.split(rf"(?m)^(?={statement_start})", statements):
        if len(parts[-1]) > _PART_SIZE:
            parts.append("")
        parts[-1] += statement
    return "".join(f"[&]() __attribute__((noinline)) {{\n{part}}}();\n" for part in parts)
