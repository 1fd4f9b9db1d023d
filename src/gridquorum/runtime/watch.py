"""When a cohort that still beats has taken too long."""

from collections import Counter
from dataclasses import dataclass

from gridquorum.runtime.commands import RunEnded
from gridquorum.runtime.course import Course
from gridquorum.runtime.messages import TaskId
from gridquorum.runtime.policy import Policy
from gridquorum.runtime.roster import Member

__all__ = ["Overrun", "Watch"]

# A task stalls after this many times its predicted time, and each stall lengthens its next limit.
_STALL_FACTOR, _LENGTHENING = 10, 4
# Before any prediction, the first limit is this many times the least, and there are only so many.
_BLIND_FACTOR, _MOST_BLIND_STALLS = 3, 4
# How long the ranks of a cohort that cannot be replaced get to come back from a failure.
_FAILURE_GRACE = 10.0


@dataclass(frozen=True)
class Overrun:
    """Why a unit must go, and whether its task is to blame."""

    reason: str
    blames_task: bool = False


class Watch:
    """Holds cohorts to their limits."""

    def __init__(self, course: Course, policy: Policy) -> None:
        self._course, self._policy = course, policy
        self._stalls: Counter[TaskId] = Counter()
        self._blind_stalls = 0

    def overrun(self, member: Member, now: float) -> Overrun | None:
        """The limit that a ready member has passed, if any."""
        if member.failed_at is not None and now - member.failed_at > _FAILURE_GRACE:
            return Overrun("did not come back from its failure")
        if not member.attempt:
            return None
        if now - member.began > self._policy.task_limit:
            return Overrun(f"passed the task_limit of {self._policy.task_limit:g} s", True)
        return self._stall(member, member.attempt.task, now - member.moved)

    def _stall(self, member: Member, task: TaskId, quiet: float) -> Overrun | None:
        if (model := self._course.model(task)).samples:
            due = model.at_most(task) + model.warm_up
        elif member.attempt_of(member.pulse) and member.pulse.fraction:
            due = (member.moved - member.began) / member.pulse.fraction
        else:
            return self._blind_stall(task, quiet)
        limit = max(self._policy.stall_timeout, _STALL_FACTOR * due)
        if quiet <= limit * _LENGTHENING ** self._stalls[task]:
            return None
        self._stalls[task] += 1
        return Overrun(f"showed no progress for {quiet:.0f} s", blames_task=True)

    def _blind_stall(self, task: TaskId, quiet: float) -> Overrun | None:
        """With nothing measured, a long silence is no evidence against the task."""
        if quiet <= _BLIND_FACTOR * self._policy.stall_timeout * _LENGTHENING**self._blind_stalls:
            return None
        self._blind_stalls += 1
        reason = f"showed no progress on {self._course.name(task)} for {quiet:.0f} s"
        if self._blind_stalls < _MOST_BLIND_STALLS:
            return Overrun(f"{reason}, and nothing has finished yet; the next try gets longer")
        mend = "if the solver is only slow, have it call task.progress, or raise stall_timeout"
        raise RunEnded.failure(f"the solver {reason}, and nothing has finished; {mend}")
