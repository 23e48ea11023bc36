"""The description of cell histograms, shared by the model and the hardware."""

from dataclasses import dataclass

from lqpkit.errors import require_choice

CELL_SIZES = (4, 8, 16, 32)
VOTES = ("bilinear", "hard")
INTEGER_NORMS = ("none", "l1sqrt8")  # the ones that the hardware computes
NORMS = (*INTEGER_NORMS, "l1sqrt", "l1", "l2")


@dataclass(frozen=True)
class CellGrid:
    size: int = 8
    votes: str = "bilinear"
    normalize: str = "none"

    def __post_init__(self) -> None:
        require_choice("cells", self.size, CELL_SIZES)
        require_choice("votes", self.votes, VOTES)
        require_choice("normalize", self.normalize, NORMS)

    @property
    def full_vote(self) -> int:
        """What an interior cell gathers from one channel and one half."""
        return 4 * self.size**4 if self.votes == "bilinear" else self.size**2

    def shape(self, height: int, width: int) -> tuple[int, int]:
        return height // self.size, width // self.size
