"""Every scenario of the virtual machine, in one file so that they share one boot."""

from daemon_units import DaemonUnits  # noqa: F401
from record_units import RecordUnits  # noqa: F401
from targets import Targets  # noqa: F401
