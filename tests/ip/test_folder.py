import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml

from ip.tools import needs
from lqpkit.cell_grid import CellGrid
from lqpkit.errors import InputError
from lqpkit.feature import Feature
from lqpkit_hw import CoreConfig, write_ip
from lqpkit_hw.driver import RegisterWrites
from lqpkit_hw.folder.write import table_image
from lqpkit_hw.video import pack_video
from random_models import random_model

MODEL = random_model(Feature("disk3", words=9))
CONFIG = CoreConfig(lanes=4, max_width=40, outputs=("histogram", "codes"))
OTHERS = {
    "deep colour camera": (
        [Feature("hv3", "five", words=7, color="rgb", pixel_bits=10)],
        CoreConfig(lanes=2, max_width=40, outputs=("codes", "patterns"), camera=True),
    ),
    "cells of two octaves": (
        [Feature("hv3", "binary", words=3, octaves=2)],
        CoreConfig(max_width=24, cells=CellGrid(4, normalize="l1sqrt8")),
    ),
    "smallest": ([Feature("hv3", "ternary", words=2)], CoreConfig(2, max_width=3, max_height=3)),
}


def shell(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


def run_bench(folder):
    return shell("iverilog -g2005 -s tb *.v && vvp a.out", folder)


@pytest.fixture
def folder(tmp_path):
    write_ip(MODEL, tmp_path / "ip", CONFIG)
    return tmp_path / "ip"


@needs("iverilog", "verilator")
@pytest.mark.parametrize("case", ["plain", *OTHERS])
def test_the_bench_passes_and_lint_is_silent_without_waivers(case, tmp_path):
    features, config = OTHERS.get(case, (MODEL.features, CONFIG))
    write_ip(random_model(*features), tmp_path, config)
    run = run_bench(tmp_path)
    assert (run.returncode, run.stdout.split()[:1], run.stderr) == (0, ["PASS"], ""), run.stdout
    lint = shell("verilator --lint-only --default-language 1364-2005 lqp_core.v", tmp_path)
    assert (lint.returncode, lint.stderr) == (0, "")
    assert "lint_off" not in (tmp_path / "lqp_core.v").read_text()


@needs("iverilog")
@pytest.mark.parametrize(
    ("file", "pattern", "replacement"),
    [
        ("lqp_core.v", r"=4'h3;", "=4'h4;"),
        ("lqp_core.v", r"assign m_axis_tvalid = .*", "assign m_axis_tvalid = 1'bx;"),
        ("lqp_core.v", r"assign s_axil_bvalid = .*", "assign s_axil_bvalid = 0;"),
        ("tb_m_axis_codes.hex", r".\n\Z", "1\n"),
        ("tb_m_axis.hex", r".*\n", ""),
    ],
)
def test_the_bench_fails_on_a_planted_fault(folder, file, pattern, replacement):
    text, count = re.subn(pattern, replacement, (folder / file).read_text())
    assert count
    (folder / file).write_text(text)
    run = run_bench(folder)
    assert run.returncode and "FAIL" in run.stdout and "PASS" not in run.stdout


@needs("iverilog")
def test_two_cores_share_a_design(folder, tmp_path):
    features, config = OTHERS["smallest"]
    write_ip(random_model(*features), tmp_path, replace(config, name="lqp_core_axi"))
    shutil.copy(tmp_path / "lqp_core_axi.v", folder)
    assert run_bench(folder).stdout.startswith("PASS")
    shutil.copy(folder / "lqp_core.v", tmp_path)
    assert run_bench(tmp_path).stdout.startswith("PASS")


def test_the_command_gives_the_same_bytes_elsewhere_with_no_host_path(folder, tmp_path):
    MODEL.save(tmp_path / "model.npz")
    options = "--lanes 4 --max-width 40 --outputs codes,histogram --json"
    command = f"verilog model.npz -o ançien {options}".split()
    subprocess.run(
        [sys.executable, "-c", "from lqpkit_cli.main import main; main()", *command],
        cwd=tmp_path,
        env=os.environ | {"LQPKIT_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": "7"},
        check=True,
    )
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    assert files == {file.name: file.read_bytes() for file in (tmp_path / "ançien").iterdir()}
    for content in files.values():
        assert not re.search(rb"\.py\b|\.cc\b|lqpkit_hw|site-packages|src =", content)


def test_equal_tables_are_written_once(folder):
    text = (folder / "lqp_core.v").read_text()
    assert len(re.findall(r"(?m)^module \w+__table\d+\(", text)) == 2
    assert len(re.findall(r"(?m)^  \w+__table\d+ table\d+ \(", text)) == 4


def test_the_fusesoc_core_lists_the_folders_sources(folder):
    core = yaml.safe_load((folder / "lqp_core.core").read_text().partition("\n")[2])
    entries = [entry for fileset in core["filesets"].values() for entry in fileset["files"]]
    listed = {entry if isinstance(entry, str) else next(iter(entry)) for entry in entries}
    assert listed == {file.name for file in folder.iterdir() if file.suffix in (".v", ".hex")}


C_HOST = """
#include <stdio.h>
#define LQP_CORE_WRITE(base, at, value) ((void)base, printf("%u %u\\n", at, (unsigned)(value)))
#define LQP_CORE_READ(base, at) \\
    ((void)base, at == LQP_CORE_SHAPE ? LQP_CORE_SHAPE_RESET : LQP_CORE_STATUS_HELD_MASK)
#include "lqp_core.h"
int main(void) {
    static uint32_t image[LQP_CORE_IMAGE_WORDS + 1];
    size_t words = fread(image, 4, LQP_CORE_IMAGE_WORDS + 1, stdin);
    if (lqp_core_present(0) || lqp_core_load_model(0, image, words, 1, 9)) return 1;
    lqp_core_set_size(0, 33, 20);
    return 0;
}
"""


@needs("cc")
def test_the_c_header_writes_what_the_python_driver_does(folder):
    (folder / "host.c").write_text(C_HOST)
    built = shell("cc -std=c99 -Wall -Wextra -Werror -pedantic -o host host.c", folder)
    assert not built.returncode, built.stderr
    other, writes = (
        random_model(Feature("disk3", tau=7, words=9), seed=1),
        RegisterWrites(MODEL, CONFIG),
    )
    printed = subprocess.check_output(folder / "host", input=table_image(other, CONFIG))
    size, *_, commit = writes.frame(20, 33)
    expected = [*writes.hold(discard=True), *writes.model(other), *writes.release(), size, commit]
    assert [tuple(map(int, line.split())) for line in printed.splitlines()] == expected
    assert (folder / "lqp_core_tables.bin").read_bytes() == table_image(MODEL, CONFIG)

    wrong_shape = table_image(random_model(Feature("disk3", words=10)), CONFIG)
    refused = subprocess.run(folder / "host", input=wrong_shape, capture_output=True)
    assert (refused.returncode, refused.stdout) == (1, b"")


@pytest.mark.parametrize(
    "name",
    ["", "2d", "a b", "a;b", "../up", "é", "a\n", "a__b", "a_", "wire", "logic", "tb", "a" * 65],
)
def test_a_name_that_verilog_cannot_take_is_refused(name):
    with pytest.raises(InputError, match="name"):
        CoreConfig(name=name)


def test_pixels_are_packed_green_blue_red_from_the_low_bits():
    red, green, blue = [0x3FF, 0x001, 0x155], [0x002, 0x003, 0x004], [0x200, 0x000, 0x0AA]
    planes = np.array([[red], [green], [blue]], np.uint16)
    beats = pack_video(planes, Feature(color="rgb", pixel_bits=10), lanes=2)
    assert beats.data.shape == (2, 8)
    assert [int.from_bytes(beat, "little") for beat in beats.data] == [
        0x002 | 0x200 << 10 | 0x3FF << 20 | 0x003 << 30 | 0x001 << 50,
        0x004 | 0x0AA << 10 | 0x155 << 20,
    ]
    assert (beats.user.tolist(), beats.last.tolist()) == ([True, False], [False, True])
