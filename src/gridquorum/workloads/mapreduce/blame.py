"""Tells a task that fails everywhere from a node that fails at everything."""

from collections import Counter, defaultdict

from gridquorum.runtime.messages import TaskId

__all__ = ["Blame"]


class Blame:
    """For the tasks of one kind. `spare` is the number of nodes that may die by chance."""

    def __init__(self, attempts: int, spare: int) -> None:
        self._attempts, self._most_deaths = attempts, 2 * attempts + spare
        self._in_a_row: Counter[int] = Counter()
        self._errors: dict[TaskId, list[int]] = defaultdict(list)
        self._deaths: Counter[TaskId] = Counter()

    def clear(self, slot: int) -> None:
        """Take note that a node has worked."""
        self._in_a_row[slot] = 0

    def strike(self, task: TaskId, slot: int, is_death: bool) -> bool:
        """Count a failure, and say whether the task is hopeless."""
        self._in_a_row[slot] += 1
        if is_death:
            self._deaths[task] += 1
            return self._deaths[task] >= self._most_deaths
        self._errors[task].append(slot)
        return len(self._errors[task]) >= self._attempts and len(set(self._errors[task])) > 1

    def is_barred(self, slot: int) -> bool:
        """Whether a node has failed too often in a row to get more of this work."""
        return self._in_a_row[slot] >= self._attempts
