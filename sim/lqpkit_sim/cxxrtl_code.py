"""Rearranges the C++ that Yosys writes, so that it compiles and runs several times as fast.

No statement of the design changes or moves past another.
"""

import re

_PART_SIZE = 4000  # characters; compile time grows faster than a function's length


def adapt(code: str, clock: str, traced: bool) -> str:
    """The text of design.h, with the macros that ticker.h needs. `clock` is a C++ name."""
    rams = re.findall(r"// \\lifted_at: (\d+)\n(?:\s*//.*\n)*\s*memory<\d+> (\w+)", code)
    edges = re.findall(r"= this->(\w+edge_\w+)\(\);", code)
    one_pass = edges == [f"posedge_{clock}"] and "bool converged = true;" in code and not traced
    design = re.findall(r"(?m)^struct (\w+) : public module", code)[-1]
    code = _cheap_constructor(re.sub(r"(?m)^\s*//.*\n", "", code), design)
    if one_pass:
        code = _always_rising(code, design, clock)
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


def _always_rising(code: str, design: str, clock: str) -> str:
    """Make each `eval` a rising edge, and gather the registers so that one copy commits them."""
    declaration = r"(?m)^\twire(<\d+> (\w+);\n)"  # ports start with a comment, and stay
    registers = {name: f"\tvalue{rest}" for rest, name in re.findall(declaration, code)}

    def rewrite(pattern: str, form: str, code: str) -> str:
        return re.sub(pattern, lambda x: x.expand(form) if x[1] in registers else x[0], code)

    code = re.sub(declaration, "", code).replace(f"if (posedge_{clock}) {{", "{")
    code = rewrite(r"\b(\w+)\.(curr|next)\b", r"\2.\1", code)
    code = rewrite(r"\t(\w+) = wire<", r"\tcurr.\1 = next.\1 = value<", code)
    code = rewrite(r"\t\tif \((\w+)\.commit\(observer\)\).*\n", "", code)
    code = code.replace("bool changed = false;", "bool changed = false;\n\t\tcurr = next;")
    members = f"struct {{\n{''.join(registers.values())}}} curr, next;\n"
    return _with_members(code.replace("\tmemory<", "\tquick_memory<"), design, members)


def _with_members(code: str, design: str, members: str) -> str:
    opening = f"struct {design} : public module {{\n"
    return code.replace(opening, opening + members)


def _split_eval(code: str, design: str) -> str:
    """Cut `eval` into short functions. Its local variables become members."""
    start = rf"bool {design}::eval\(.*\n(?:\tbool .*\n)*"
    found = re.search(rf"{start}((?:\tvalue<\d+> \w+;\n)*)((?s:.*?))\treturn converged;", code)
    assert found
    body = _in_parts(found[2])
    return _with_members(code[: found.start(1)] + body + code[found.end(2) :], design, found[1])


def _in_parts(statements: str) -> str:
    parts = [""]
    for statement in re.split(r"(?m)^(?=\t(?:\{|if \(\w+edge_|[pi]_|auto ))", statements):
        if len(parts[-1]) > _PART_SIZE:
            parts.append("")
        parts[-1] += statement
    return "".join(f"[&]() __attribute__((noinline)) {{\n{part}}}();\n" for part in parts)
