from .config import CoreConfig as CoreConfig
from .core import Core as Core
from .results import result_ports as result_ports
from .status import Fault as Fault
from .status import Status as Status
