"""Carries out the orders of a cohort that keeps its answers, on its first rank."""

import time
from collections.abc import Callable
from typing import Any

from gridquorum.runtime import messages as m
from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.exchange import Exchange
from gridquorum.runtime.keeping import Keeper
from gridquorum.runtime.seat import Seat
from gridquorum.runtime.tracebacks import describe, explain
from gridquorum.runtime.workload import Malformed

__all__ = ["Inbox", "Orders"]

# A partner that hangs is retired by the manager well before this many stall timeouts.
_PATIENCE = 15
# No working network or disk is slower than this, in bytes a second.
_SLOWEST_RATE = 1e6


class _Cancelled(Exception):
    """The exchange will never end."""


class Inbox:
    """The messages of exchanges. A partner may begin one before this cohort does."""

    def __init__(self) -> None:
        self._messages: dict[int, list[m.Parcel | m.Receipt]] = {}
        self.over = 0
        """The latest round that has ended or been cancelled."""

    def put(self, message: m.Parcel | m.Receipt | m.Cancel) -> None:
        """Take a message."""
        if isinstance(message, m.Cancel):
            self.over = max(self.over, message.round)
            self._messages = {n: kept for n, kept in self._messages.items() if n > self.over}
            return
        round_id = message.attempt if isinstance(message, m.Parcel) else message.round
        if round_id > self.over:
            self._messages.setdefault(round_id, []).append(message)

    def take(self, round_id: int) -> list[m.Parcel | m.Receipt]:
        """What has come for a round."""
        return self._messages.pop(round_id, [])


class Orders:
    """`listen` waits up to so many seconds for messages, and fills the `inbox`."""

    def __init__(
        self, seat: Seat, keeper: Keeper, inbox: Inbox, listen: Callable[[float], None]
    ) -> None:
        self._seat, self._keeper, self._inbox, self._listen = seat, keeper, inbox, listen

    def obey(self, attempt: m.Attempt, order: m.Order) -> m.Done | m.Failed:
        """Carry an order out. Only the user's reduce function may get another try."""
        seat, start = self._seat, time.monotonic()
        seat.gauge.begin(attempt.id)
        steps = {"send": self._exchange, "reduce": self._reduce, "write": self._write}
        try:
            note = steps[order.step](order)
        except _Cancelled:
            return m.Failed(seat.unit, attempt, "", idle=True)
        except Corrupt:
            seat.last_words("finds that its memory fails a checksum")
            raise
        except Malformed as error:
            return m.Failed(seat.unit, attempt, str(error), fatal=True, idle=True)
        except (Exception, SystemExit) as error:
            if order.step == "reduce" or isinstance(error, SystemExit):
                return m.Failed(seat.unit, attempt, describe(error), idle=True)
            return m.Failed(seat.unit, attempt, explain(error), fatal=True, idle=True)
        return m.Done(seat.unit, attempt, time.monotonic() - start, note, (), ())

    def _reduce(self, order: m.Order) -> Any:
        self._seat.saboteur.reach("reduce")
        return self._keeper.reduce(order, self._seat.gauge.progress)

    def _write(self, order: m.Order) -> None:
        self._keeper.write(order, self._seat.folder.draft(order.round), self._seat.gauge.step)
        self._seat.saboteur.reach("write")

    def _exchange(self, order: m.Order) -> Any:
        seat = self._seat
        if order.round <= self._inbox.over:
            raise _Cancelled
        trade = self._keeper.trade(order, seat.gauge.step)
        exchange, heard = Exchange(seat.unit, order, trade, seat.post.send), time.monotonic()
        while order.round > self._inbox.over:
            for message in self._inbox.take(order.round):
                if isinstance(message, m.Parcel) and trade.is_under_way():
                    seat.saboteur.reach("receive", None, message.piece.values)
                exchange.take(message)
                heard = time.monotonic()
            exchange.pump()
            if trade.is_under_way():
                seat.saboteur.reach("send")
            if exchange.is_done():
                self._inbox.put(m.Cancel(order.round))
                return trade.note(exchange.wire_bytes)
            self._check_silence(time.monotonic() - heard, exchange.wire_bytes)
            seat.gauge.step()
            self._listen(0.5)
        raise _Cancelled

    def _check_silence(self, seconds: float, nbytes: int) -> None:
        if seconds > _PATIENCE * self._seat.spec.policy.reducer_timeout + nbytes / _SLOWEST_RATE:
            raise Malformed(f"{self._seat.unit} has heard from no other for {seconds:.0f} s")
