"""How long an op takes, with its inputs already on the device, once its result has been checked."""

from runners.suites.timing.examining import examine, exhibit
from runners.suites.timing.planning import cases
from runners.suites.timing.sampling import judge

__all__ = ["cases", "examine", "exhibit", "judge"]
