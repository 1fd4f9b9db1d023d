"""Cohorts and reducers in a simulation. Holdings and exchanges are the real ones."""

from collections import deque
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from msgspec.structs import replace

from gridquorum.fabric.simulated.stage import Mishap, Process, Stage
from gridquorum.runtime import messages as m
from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.exchange import Exchange
from gridquorum.runtime.holdings import Holdings
from gridquorum.runtime.lending import Lender, Unavailable
from gridquorum.runtime.orders import Inbox

__all__ = ["start"]

_SLOWDOWN = 10


def start(stage: Stage, unit: m.Unit) -> None:
    """Begin a unit's life."""
    cohort = _Cohort if stage.policy.reducers else _KeepingCohort
    (cohort if unit.role == "cohort" else _Reducer)(stage, unit)


class _Member(Process):
    """Starts, beats, and ends on order."""

    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self.is_hung = False
        start = stage.conditions.start_seconds * stage.draw.uniform(0.5, 1.5)
        self.after(start / 2, self._say_hello)
        self.after(start, partial(self.report, m.Ready(unit, (self.peer,))))

    def report(self, message: m.Message) -> None:
        self.send(self.stage.managers, message)

    def handle(self, message: m.Message) -> None:
        if isinstance(message, m.Kill):
            self.die("was killed on the manager's order")
        elif not self.is_hung:
            self.obey(message)

    def obey(self, message: m.Message) -> None:
        raise NotImplementedError

    def suffer(self, mishap: Mishap) -> None:
        super().suffer(mishap)
        self.is_hung |= mishap.action == "hang"

    def read_gauge(self) -> m.Pulse:
        return self.pulse

    def _say_hello(self) -> None:
        for rank in range(self.unit.size):
            self.report(m.Hello(self.unit, rank, self.peer, "", 0, 0.0))
        self._beat()

    def _beat(self) -> None:
        self.pulse = self.pulse if self.is_hung else self.read_gauge()
        self.report(m.Beat(self.unit, 0, self.pulse, self.peer))
        self.after(self.stage.policy.beat_interval, self._beat)


class _Cohort(_Member):
    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._assigned: deque[tuple[m.Attempt, tuple[m.Ready, ...]]] = deque()
        self._seen: set[int] = set()
        self._slowdown, self._will_lie = 1, False
        self._gone: set[m.Unit] = set()
        self._asked: tuple[int, float] | None = None
        self._replies: dict[int, list[m.Piece] | None] = {}

    def suffer(self, mishap: Mishap) -> None:
        super().suffer(mishap)
        self._slowdown = _SLOWDOWN if mishap.action == "slow" else self._slowdown
        self._will_lie |= mishap.action == "corrupt"

    def obey(self, message: m.Message) -> None:
        if isinstance(message, m.Assign):
            is_idle = not self._assigned
            new = [attempt for attempt in message.attempts if attempt.id not in self._seen]
            self._assigned.extend((attempt, message.reducers) for attempt in new)
            self._seen.update(attempt.id for attempt in new)
            if is_idle and new:
                self._begin()
        elif isinstance(message, m.Gone):
            self._gone.add(message.ready.unit)
        elif isinstance(message, m.Reply):
            self._replies[message.number] = message.pieces
        if self._asked and isinstance(message, m.Gone | m.Reply):
            self._end(self._asked[1])

    def read_gauge(self) -> m.Pulse:
        return replace(self.pulse, steps=self.pulse.steps + self._is_waiting())

    def _is_waiting(self) -> bool:
        return bool(self._asked)

    def _begin(self) -> None:
        attempt, stage = self._assigned[0][0], self.stage
        self.pulse = m.Pulse(attempt.id)
        seconds = stage.model.seconds(attempt.task) * self._slowdown
        self.after(0 if attempt.stored else seconds, partial(self._end, seconds))

    def _end(self, seconds: float) -> None:
        if self.is_hung:
            return
        attempt, reducers = self._assigned[0]
        try:
            report = self._work(attempt, reducers, seconds)
        except Corrupt:
            self.die("exited with status 1")
            return
        except Exception as error:
            report = m.Failed(self.unit, attempt, repr(error), idle=True)
        if report:
            self._assigned.popleft()
            self.report(report)
            if self._assigned:
                self._begin()

    def _work(self, attempt: m.Attempt, reducers: tuple[m.Ready, ...], seconds: float) -> Any:
        """The report on an attempt, or None while it goes on."""
        start: list[m.Piece] | None = []
        if attempt.phase and not attempt.stored:
            try:
                start = self._borrow(attempt, reducers, seconds)
            except Unavailable:
                return m.Failed(self.unit, attempt, "", idle=True)
        if start is None:
            return None
        note, piece = self.stage.journal.get(attempt.token) or self._compute(attempt, start)
        peers, ranks = [reducer.peer for reducer in reducers], self.unit.size
        for rank in range(ranks):
            self.send(peers, m.Parcel(self.unit, attempt.id, rank, piece))
        self.send(peers, m.Manifest(self.unit, attempt, ranks, note))
        batches = tuple(reducer.unit.batch for reducer in reducers)
        places = () if attempt.stored else (m.Place("", 0),) * ranks
        return m.Done(self.unit, attempt, seconds, note, batches, places)

    def _borrow(
        self, attempt: m.Attempt, reducers: tuple[m.Ready, ...], seconds: float
    ) -> list[m.Piece] | None:
        """The last phase's result, once all reducers have replied."""
        numbers = [attempt.id * len(reducers) + slot for slot in range(len(reducers))]
        if not self._asked:
            self._asked = attempt.id, seconds
            for number, reducer in zip(numbers, reducers, strict=True):
                self.send([reducer.peer], m.Question(self.peer, number, attempt.phase, None))
        replies = [self._replies[number] for number in numbers if number in self._replies]
        if None in replies or any(reducer.unit in self._gone for reducer in reducers):
            self._asked = None
            raise Unavailable
        if len(replies) < len(reducers):
            return None
        self._asked = None
        return [piece for pieces in replies for piece in pieces or ()]

    def _compute(self, attempt: m.Attempt, start: list[m.Piece]) -> tuple[Any, m.Piece]:
        answer = self.stage.model.answer(attempt.task, self._will_lie, start)
        self._will_lie = False
        self.stage.solved.append(attempt.task)
        self.stage.journal[attempt.id] = answer
        return answer


class _Reducer(_Member):
    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._reduction = stage.model.reduction(unit.slot)
        self._holdings = Holdings(unit, self._reduction)

    def read_gauge(self) -> m.Pulse:
        return m.Pulse(steps=self.pulse.steps + 1)

    def obey(self, message: m.Message) -> None:
        lender = self._reduction
        match message:
            case m.Parcel() | m.Manifest() if held := self._holdings.take(message):
                self.report(held)
            case m.Gone(cohort):
                self._holdings.forget(cohort.unit)
            case m.Reduce(round_id, tokens, recipe):
                try:
                    report = self._reduction.reduce(self._holdings.verified(tokens), recipe)
                except Corrupt:
                    self.die("exited with status 1")
                else:
                    self.report(m.Reduced(self.unit, round_id, report))
            case m.Question(sender, number, phase, question) if isinstance(lender, Lender):
                self.send([sender], m.Reply(number, lender.lend(phase, question)))
            case m.Proceed(phase) if isinstance(lender, Lender):
                self._holdings.proceed(phase)
                lender.proceed(phase)
            case m.Write(round_id, summary):
                self._reduction.write(Path(str(round_id)), summary)
                self.report(m.Written(self.unit, round_id))


class _KeepingCohort(_Cohort):
    """It runs the model's own mapper, and only the times are modelled."""

    def __init__(self, stage: Stage, unit: m.Unit) -> None:
        super().__init__(stage, unit)
        self._keeper, self._inbox = stage.model.keeper(unit.slot), Inbox()
        self._exchange: Exchange | None = None

    def _is_waiting(self) -> bool:
        return bool(self._exchange)

    def obey(self, message: m.Message) -> None:
        if isinstance(message, m.Parcel | m.Receipt | m.Cancel):
            self._inbox.put(message)
            if self._exchange:
                self._end(0.0)
        super().obey(message)

    def _work(self, attempt: m.Attempt, reducers: tuple[m.Ready, ...], seconds: float) -> Any:
        order, keeper, note = attempt.order, self._keeper, None
        if not order:
            return self._map(attempt, seconds)
        if order.step == "send":
            return self._trade(attempt, order)
        if order.step == "reduce":
            note = keeper.reduce(order, lambda fraction: None)
        else:
            keeper.write(order, Path(str(order.round)), lambda: None)
        return m.Done(self.unit, attempt, seconds, note, (), ())

    def _map(self, attempt: m.Attempt, seconds: float) -> m.Done:
        stage, task = self.stage, attempt.task
        if attempt.stored:
            pieces = stage.journal[attempt.token]
        else:
            pieces = self._keeper.compute(task, SimpleNamespace(rank=0), lambda fraction: None)
            stage.solved.append(task)
            stage.journal[attempt.id] = pieces
        pieces = [replace(piece, values=piece.values.copy()) for piece in pieces]
        self._keeper.keep(task, pieces, bool(attempt.stored))
        if self._will_lie:
            pieces[0].values[:: len(pieces[0].values) // 3 + 1] ^= 1
            self._will_lie = False
        is_new = attempt.is_for_journal and not attempt.stored
        places = (m.Place("", 0),) * self.unit.size * is_new
        return m.Done(self.unit, attempt, seconds, self._keeper.inspect(task, pieces), (), places)

    def _trade(self, attempt: m.Attempt, order: m.Order) -> m.Done | m.Failed | None:
        if order.round <= self._inbox.over:
            self._exchange = None
            return m.Failed(self.unit, attempt, "", idle=True)
        if not self._exchange:
            trade = self._keeper.trade(order, lambda: None)
            self._exchange = Exchange(self.unit, order, trade, self._send_copy)
        exchange = self._exchange
        for message in self._inbox.take(order.round):
            exchange.take(message)
        exchange.pump()
        if not exchange.is_done():
            return None
        self._exchange = None
        self._inbox.put(m.Cancel(order.round))
        return m.Done(self.unit, attempt, 0.0, exchange.trade.note(exchange.wire_bytes), (), ())

    def _send_copy(self, to: m.Peer, message: m.Message) -> None:
        if isinstance(message, m.Parcel):
            piece = replace(message.piece, values=message.piece.values.copy())
            message = replace(message, piece=piece)
        self.send([to], message)
