"""Estimates, and real runs of the tools on the smallest of cores."""

import json
import sys
import textwrap

import pytest

from lqpkit import Feature
from lqpkit_cli.board_options import BOARD_NAMES
from random_models import random_model

TINY = Feature("1,0 0,-1 -1,0", "binary", words=5)
SMALL_CORE = ("--max-width", 600, "--max-height", 64, "--outputs", "codes")


@pytest.fixture
def tiny(tmp_path):
    random_model(TINY).save(tmp_path / "tiny.npz")
    return tmp_path / "tiny.npz"


@pytest.fixture
def programmer(tmp_path, monkeypatch):
    """A stand-in for openFPGALoader, and the file in which it notes its arguments."""
    tool, noted = tmp_path / "loader", tmp_path / "programmed"
    tool.write_text(f'#!/bin/sh\ntest -s "$3" && echo "$@" > "{noted}"\n')
    tool.chmod(0o755)
    monkeypatch.setenv("OPENFPGALOADER", str(tool))
    return noted


def test_a_bitstream_is_built_as_estimated_and_programmed(cli, tmp_path, programmer):
    model, folder = tmp_path / "model.npz", tmp_path / "my build é"
    # Its table is too large for block RAM beside these line buffers, so it goes in SPRAM.
    random_model(Feature("h15", "binary", coder="table", words=200)).save(model)
    board = (model, "--board", "icebreaker", *SMALL_CORE, "--json")
    outcome = cli("build", *board, "-o", folder, "--clock", 24, "--program")
    assert outcome.status == 0, outcome.stderr
    built, estimated = outcome.json, cli("inspect", *board).json
    assert built["fmax_mhz"] >= built["clock_mhz"] == 24
    assert (built["bram"], built["dsp"]) == (estimated["bram"], estimated["dsp"])
    assert 0 < built["ff"] <= built["lut"] < 5280
    assert (
        estimated["spram"] == (folder / "netlist.json").read_text().count('"type": "SB_SPRAM') == 1
    )
    assert (
        b"\x7e\xaa\x99\x7e" in (folder / "lqp_core_top.bin").read_bytes()[:32]
    )  # iCE40's preamble
    assert programmer.read_text() == "-b ice40_generic lqp_core_top.bin\n"


def test_a_missed_clock_names_the_path_and_keeps_the_report(cli, tiny, tmp_path):
    device = ("--device", "ECP5-12F-6", "--clock", 500)
    outcome = cli("build", tiny, "-o", tmp_path, *device, *SMALL_CORE)
    assert outcome.status == 1
    built = json.loads((tmp_path / "build.json").read_text())
    assert f"the path from {built['critical_path']['start']} to" in outcome.stderr
    assert "not 500; try --clock" in outcome.stderr
    assert 50 < built["fmax_mhz"] == built["mpixels_per_s"] < 500
    assert built["bram"] >= 1
    assert 0 < 10 * built["harness"]["lut"] < built["lut"]


def test_the_arty_gets_a_checked_project_and_no_claim_of_speed(cli, tiny, tmp_path):
    outcome = cli("build", tiny, "--board", "arty-a7", "-o", tmp_path, *SMALL_CORE, "--json")
    assert outcome.status == 0, outcome.stderr
    assert "Vivado was not run" in outcome.stderr
    assert outcome.json["fmax_mhz"] is None
    assert outcome.json["lut"] > 0
    assert "xc7a35ticsg324-1L" in (tmp_path / "lqp_core_top.tcl").read_text()
    assert "-period 10.0 " in (tmp_path / "lqp_core_top.xdc").read_text()


def test_a_core_that_cannot_fit_fails_before_synthesis(cli, tmp_path):
    (tmp_path / "lqp_core_top.fs").write_text("from an earlier build")
    size = ("--max-width", 16384, "--max-height", 100)
    outcome = cli("build", "default", "--board", "tang-nano-9k", *size, "-o", tmp_path)
    assert outcome.status == 1
    assert "block RAMs and gw1nr-9c has 26; lower --lanes or --max-width" in outcome.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("board", BOARD_NAMES.split(", "))
def test_the_default_model_fits_every_board(cli, board):
    facts = cli("inspect", "default", "--board", board, "--json").json
    assert facts["fits"]
    assert 12 < facts["bram"] <= facts["capacity"]["bram"]
    assert facts["mpixels_per_s"] == facts["input_mbytes_per_s"] == facts["clock_mhz"]


def test_a_users_board_takes_a_few_lines(cli, tiny, tmp_path, monkeypatch):
    source = """
        from amaranth_boards.versa_ecp5 import VersaECP5Platform
        from lqpkit_boards import Board

        class Versa(Board):
            platform = VersaECP5Platform
            clock_mhz = 80
    """
    (tmp_path / "my_board.py").write_text(textwrap.dedent(source))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "my_board", raising=False)
    facts = cli("inspect", tiny, "--board", "my_board:Versa", "--json").json
    assert (facts["device"], facts["clock_mhz"]) == ("ecp5-um-45f-8", 80)
    bare = cli("inspect", tiny, "--board", "my_board:VersaECP5Platform", "--json").json
    assert (bare["device"], bare["clock_mhz"]) == ("ecp5-um-45f-8", 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "either --board"),
        (("--board", "ulx4"), "unknown board"),
        (("--device", "ecp5-99f-8"), "unknown device"),
        (("--board", "nowhere:Board"), "cannot load the board"),
        (("--board", "pathlib:Path"), "neither"),
        (("--device", "ecp5-85f-8", "--program"), "--program needs --board"),
        (("--device", "ecp5-85f-8", "--clock", "nan"), "from 1 to 1000 MHz"),
        (("--board", "arty-a7", "--program"), "only Vivado"),
        (("--board", "icebreaker", "--memory", "external"), "no SDRAM"),
        (("--board", "icebreaker", "--baud", 4_000_000), "baud cannot be made"),
    ],
)
def test_bad_requests_are_refused_at_once(cli, tiny, tmp_path, options, message):
    outcome = cli("build", tiny, "-o", tmp_path / "out", *options)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert not (tmp_path / "out").exists()
