"""From photographs to a verified core, in one go."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

import lqpkit
from lqpkit.errors import CheckFailed
from lqpkit.files import PathLike, atomic_folder
from lqpkit.images import find_images, open_image
from lqpkit.pictures import draw_extraction
from lqpkit.progress import note
from lqpkit_hw.folder.write import write_ip
from lqpkit_sim.fitting import fit_core
from lqpkit_sim.simulation import Simulation, simulate
from lqpkit_sim.verification import Verification, verify

MODEL, ARRAYS, PICTURE, VERILOG = "model.npz", "results.npz", "picture.png", "verilog"
_VERIFIED_IMAGES = 4


@dataclass(frozen=True, eq=False)
class Demo:
    simulation: Simulation
    verification: Verification


def demo(folder: PathLike = "lqpkit-demo", images: Sequence[PathLike] = (), lanes: int = 8) -> Demo:
    """Learn a model, simulate and verify its core, and write the Verilog into `folder`.

    The images are by default the two photographs inside scikit-learn, which Daniel Buechele
    published under CC BY 2.0.
    """
    paths = find_images(images or str(files("sklearn.datasets") / "images"))
    shown = [open_image(path) for path in paths[:_VERIFIED_IMAGES]]
    with atomic_folder(folder) as scratch:
        note(f"[1/4] Learning a codebook from {len(paths)} photograph{'s' * (len(paths) > 1)}")
        model = lqpkit.learn(paths)
        model.save(scratch / MODEL)
        config = fit_core(model, shown, None, {"lanes": lanes})

        note(f"[2/4] Simulating {Path(shown[0].name).name} at {lanes} pixels a clock")
        run = simulate(model, shown[0], scratch / ARRAYS, config=config)
        draw_extraction(scratch / PICTURE, shown[0], run.arrays["codes"], run.arrays["histogram"])

        note("[3/4] Comparing hardware and model, at full rate and under random stalls")
        check = verify(model, shown, config=config)
        if check.first:
            raise CheckFailed(f"the hardware differs from the model in {check.first}")
        for name, array in model.extract(shown[0], outputs=config.outputs).items():
            if not np.array_equal(array, run.arrays[name]):
                raise CheckFailed(f"at full rate, the hardware's {name} differ from the model's")

        note("[4/4] Writing the Verilog")
        write_ip(model, scratch / VERILOG, config)
    return Demo(run, check)
