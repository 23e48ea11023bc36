import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data


def scene(rng):
    """A flag on a pole, facing either way, on a piece of a photograph."""
    y, x = rng.integers(0, 200, 2)
    image = Image.fromarray(data.coffee()[y : y + 120, x : x + 160] // 2)
    height = int(rng.integers(42, 90))
    width, left, top = height * 2 // 3, int(rng.integers(0, 100)), int(rng.integers(0, 30))
    outline = np.array([(0, 0), (1, 0.25), (0.25, 0.55), (0.25, 1), (0, 1)])
    outline[:, 0] = abs(rng.integers(2) - outline[:, 0])
    ImageDraw.Draw(image).polygon(
        (outline * (width, height) + (left, top)).ravel().tolist(), "white"
    )
    return image, (left + 1, top + 1, left + width, top + height)


@pytest.fixture(scope="session")
def voc(tmp_path_factory):
    """A small data set, laid out like VOC2007."""
    root, rng = tmp_path_factory.mktemp("voc"), np.random.default_rng(0)
    for folder in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    names = [f"{number:06}" for number in range(28)]
    for name in names:
        image, box = scene(rng)
        image.save(root / f"JPEGImages/{name}.jpg", quality=95)
        corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
        text = (
            f"<annotation><object><name>flag</name><bndbox>{corners}</bndbox></object></annotation>"
        )
        (root / f"Annotations/{name}.xml").write_text(text)
    (root / "ImageSets/Main/trainval.txt").write_text("\n".join(names[:20]))
    (root / "ImageSets/Main/test.txt").write_text("\n".join(names[20:]))
    return root
