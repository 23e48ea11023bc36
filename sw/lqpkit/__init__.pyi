from .cell_grid import CellGrid as CellGrid
from .errors import CheckFailed as CheckFailed
from .errors import InputError as InputError
from .feature import Feature as Feature
from .model import Model as Model
from .progress import show_progress as show_progress
