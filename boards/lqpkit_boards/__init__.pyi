from .device_build import build_device as build_device
from .report import BuildReport as BuildReport
from .report import TimingMissed as TimingMissed
