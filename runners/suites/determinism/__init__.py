"""Large inputs, run again and again in several processes and with several thread counts."""

from runners.suites.determinism.examining import examine
from runners.suites.determinism.planning import cases
from runners.suites.determinism.repeating import judge
from runners.suites.generated.trials import exhibit_of as exhibit

__all__ = ["cases", "examine", "exhibit", "judge"]
