"""Sets of nodes on one axis, kept as runs, since a level may have too many to list."""

from collections.abc import Iterable
from dataclasses import dataclass

__all__ = ["Nodes"]


@dataclass(frozen=True)
class Nodes:
    """Ascending runs with gaps between them. An array holds their values in that order."""

    runs: tuple[range, ...]

    @classmethod
    def of(cls, *runs: range) -> "Nodes":
        """The union of any runs."""
        joined: list[range] = []
        for start, stop in sorted((run.start, run.stop) for run in runs if run):
            if joined and start <= joined[-1].stop:
                joined[-1] = range(joined[-1].start, max(stop, joined[-1].stop))
            else:
                joined.append(range(start, stop))
        return cls(tuple(joined))

    @property
    def size(self) -> int:
        """The number of nodes."""
        return sum([run.stop - run.start for run in self.runs])

    def plus(self, runs: Iterable[range]) -> "Nodes":
        """The union with further runs."""
        return Nodes.of(*self.runs, *runs)

    def outside(self, other: range) -> list[int]:
        """The nodes that `other` lacks."""
        below = [range(run.start, min(run.stop, other.start)) for run in self.runs]
        above = [range(max(run.start, other.stop), run.stop) for run in self.runs]
        return [node for run in below + above for node in run]

    def halves(self, parity: int) -> "Nodes":
        """The j for which 2j + `parity` is one of the nodes."""
        up = 1 - parity
        return Nodes.of(*(range((run.start + up) >> 1, (run.stop + up) >> 1) for run in self.runs))

    def before(self, node: int) -> int:
        """The number of lower nodes, which is the position of one that is in the set."""
        return sum([min(run.stop, node) - run.start for run in self.runs if run.start < node])

    def run_of(self, node: int) -> range:
        """The run that has a node."""
        (run,) = (run for run in self.runs if node in run)
        return run
