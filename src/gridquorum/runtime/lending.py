"""The way back from the reducers: a task of one phase starts from the result of the last."""

from collections.abc import Callable, Set
from itertools import count
from typing import Any, Protocol, runtime_checkable

from gridquorum.runtime import messages as m
from gridquorum.runtime.seat import Seat

__all__ = ["Ask", "Borrower", "Lender", "Loans", "Unavailable"]

Ask = Callable[[Any], list[m.Piece]]
"""Puts a question to every reducer, and returns all of their pieces."""


class Unavailable(BaseException):
    """A reducer has died, or lacks the last phase's result. No solver must take it for its own."""


@runtime_checkable
class Borrower(Protocol):
    """What a `Mapper` adds if its tasks come in phases."""

    def enter(self, phase: int, ask: Ask) -> None:
        """Take the phase of the task that is computed next."""


@runtime_checkable
class Lender(Protocol):
    """What a `Reduction` adds if its tasks come in phases."""

    def lend(self, phase: int, question: Any) -> list[m.Piece] | None:
        """Pieces of the result of the phase before, if it has that. They must stay unchanged."""

    def proceed(self, phase: int) -> None:
        """Free what this phase does not need."""


class Loans:
    """A rank's questions. `listen` waits for messages, and passes each reply to `take`."""

    def __init__(self, seat: Seat, gone: Set[m.Unit], listen: Callable[[float], None]) -> None:
        self._seat, self._gone, self._listen = seat, gone, listen
        self._numbers = count()
        self._replies: dict[int, list[m.Reply]] = {}

    def take(self, reply: m.Reply) -> None:
        """Take a reply, unless its question has been given up."""
        self._replies.get(reply.number, []).append(reply)

    def ask(self, run: m.Run, question: Any) -> list[m.Piece]:
        """An `Ask` for the attempt that is being run."""
        post, number = self._seat.post, next(self._numbers)
        replies: list[m.Reply] = []
        self._replies = {number: replies}
        for reducer in run.reducers:
            if reducer.unit not in self._gone:
                post.send(reducer.peer, m.Question(post.peer, number, run.attempt.phase, question))
        while len(replies) < len(run.reducers):
            if any(reducer.unit in self._gone for reducer in run.reducers):
                raise Unavailable
            self._seat.gauge.step()  # If a reducer hangs, this task is not to blame.
            self._listen(0.5)
        self._replies = {}
        if any(reply.pieces is None for reply in replies):
            raise Unavailable
        return [piece for reply in replies for piece in reply.pieces or ()]
