import numpy as np
import pytest
from PIL import Image
from skimage import data


@pytest.fixture(scope="session")
def textures(tmp_path_factory):
    """Three classes, each with three samples of six 64 x 64 tiles. Tests must not change it."""
    root = tmp_path_factory.mktemp("textures")
    for name in ("brick", "grass", "gravel"):
        photo = getattr(data, name)()
        for row, column in np.ndindex(3, 6):
            path = root / name / f"sample {row}" / f"{column}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo[150 * row :, 80 * column :][:64, :64]).save(path)
    (root / "README.txt").write_text("a stray file")
    return root
