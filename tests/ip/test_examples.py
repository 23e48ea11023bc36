import re
import runpy
import subprocess
from pathlib import Path

import numpy as np

import lqpkit
from ip.tools import needs

EXAMPLES = Path(__file__).parents[2] / "examples"


@needs("iverilog")
def test_the_verilog_example_runs_as_its_comment_says(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    source = (EXAMPLES / "verilog_design/commonest_word.v").read_text()
    generate, *simulate = re.findall(r"(?m)^//   (.*)", source)
    assert cli(*generate.split()[1:]).status == 0
    printed = subprocess.check_output(" && ".join(simulate), shell=True, text=True, timeout=300)
    rows, columns = np.indices((16, 24))
    images = [((columns + rows * frame) % 8 * 30).astype(np.uint8) for frame in range(3)]
    words = [lqpkit.load("default").histogram(image).argmax() for image in images]
    assert re.findall(r"word (\d+)", printed) == list(map(str, words))
    assert len(set(words)) > 1


def test_the_amaranth_example_agrees_with_the_model(capsys):
    runpy.run_path(EXAMPLES / "amaranth_design.py", run_name="__main__")
    hardware, model = re.findall(r"word (\d+)", capsys.readouterr().out)
    assert hardware == model
