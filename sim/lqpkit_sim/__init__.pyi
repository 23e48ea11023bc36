from .frames import Frame as Frame
from .frames import Host as Host
from .player import play as play
from .script import Script as Script
from .simulation import Simulation as Simulation
from .simulation import simulate as simulate
from .verification import Verification as Verification
from .verification import verify as verify
