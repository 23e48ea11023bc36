"""The step from any Verilog to a shared library."""

import ctypes
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lqpkit import CheckFailed
from lqpkit_sim import native
from lqpkit_sim.builds import cached_build, run_compiler

# Two write ports, of which the second wins, on a RAM of words wider than 32 bits.
VERILOG = """\
module toy(input clk, output reg [39:0] total = 40'd1);
  reg [1:0] at = 2'd0, late = 2'd0;
  reg [39:0] words [3:0];
  initial begin words[0]=40'h{0:x}; words[1]=40'h2; words[2]=40'h300000000; words[3]=40'h4; end
  always @({1} clk) late <= at;
  always @(posedge clk) begin
    at <= at + 1;
    total <= total + words[at] + late;
    words[at] <= 40'd7;
    if (at[0]) words[at] <= 40'd9;
  end
endmodule
"""
GLUE = """
EXPORT uint64_t total(const uint32_t *contents, int clocks) {
  Top top(contents);
  uint64_t seen = 0;
  for (int n = 0; n <= clocks; n++) tick(top, [&] { seen = now(top.p_total).get<uint64_t>(); });
  return seen;
}
"""


def compiled(first_word, edge):
    design = native.compile_design(VERILOG.format(first_word, edge), "toy", "clk", GLUE)
    design.library.total.restype = ctypes.c_uint64
    return design.library, design.library.total(ctypes.c_void_p(design.contents.ctypes.data), 8)


@pytest.mark.parametrize(("edge", "lates"), [("posedge", 9), ("negedge", 12)])
def test_ram_contents_are_loaded_into_a_shared_build(edge, lates):
    rest = 1 + 2 + 0x300000000 + 4 + 2 * (7 + 9) + lates
    (library, total), (same, other) = compiled(0x10, edge), compiled(0xFF000, edge)
    assert (total, other) == (rest + 0x10, rest + 0xFF000)
    assert library._name == same._name


def test_ziglang_stands_in_for_a_system_compiler(monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    assert native.cpp_compiler() == [sys.executable, "-m", "ziglang", "c++"]


def test_parallel_users_share_one_build_and_a_failed_one_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("LQPKIT_CACHE", str(tmp_path))
    made = []

    def fail(folder):
        (folder / "product").write_text("half")
        run_compiler([sys.executable, "-c", "raise SystemExit('error: no good')"], folder)

    def make(folder):
        made.append(folder)
        time.sleep(0.1)
        (folder / "product").write_text("whole")

    with pytest.raises(CheckFailed, match="error: no good"):
        cached_build("product", ["source"], fail)
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda _: cached_build("product", ["source"], make), range(4)))
    assert len(made) == 1
    assert {path.read_text() for path in paths} == {"whole"}
