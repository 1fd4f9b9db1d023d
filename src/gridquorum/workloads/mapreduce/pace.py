"""How long the tasks of one kind take, and how many of them to hand out at a time."""

from collections import deque
from collections.abc import Callable, Container, Sequence

from gridquorum.runtime.cost import CostModel
from gridquorum.runtime.messages import Done, TaskId
from gridquorum.runtime.roster import Member

__all__ = ["Pace"]

# A released node finishes its bundle, so a bundle is only as long as messages make it worth.
_BUNDLE_SECONDS, _BUNDLE_TASKS = 0.02, 256
_LAG, _LAG_SECONDS = 3.0, 1.0


class Pace:
    """A cost model on a guess at each task's cost."""

    def __init__(self, guess: Callable[[TaskId], float]) -> None:
        self._guess, self.model = guess, CostModel(self)
        self._warm: set[Member] = set()

    def cost(self, task: TaskId) -> float:
        return self._guess(task)

    def features(self, task: TaskId) -> Sequence[float]:
        return ()

    def learn(self, member: Member, done: Done) -> None:
        """Take the time of an answer."""
        if not done.attempt.stored:
            self.model.learn(done.attempt.task, done.seconds, member not in self._warm)
            self._warm.add(member)

    def lags(self, member: Member, now: float) -> bool:
        """Whether a node has been at a map for much longer than predicted."""
        if not (attempt := member.attempt) or attempt.order:
            return False
        due = self.model.predict(attempt.task) if self.model.samples else 0.0
        return now - member.began > _LAG_SECONDS + _LAG * due

    def bundle(
        self, queue: deque[int], wanted: Container[int], task_of: Callable[[int], TaskId]
    ) -> list[TaskId]:
        """Take the next tasks from a queue, passing over those that are no longer wanted."""
        tasks: dict[TaskId, None] = {}
        seconds, most = 0.0, min(_BUNDLE_TASKS, 1 + self.model.samples // 8, 1 + len(queue) // 4)
        while queue and len(tasks) < most and seconds < _BUNDLE_SECONDS:
            if (number := queue.popleft()) in wanted:
                tasks[task_of(number)] = None
                seconds += self.model.predict(task_of(number))
        return list(tasks)
