"""A reducer: it holds its part of each answer, and makes its part of the result."""

import threading

from gridquorum.runtime import messages as m
from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.holdings import Holdings
from gridquorum.runtime.journal import prune
from gridquorum.runtime.lending import Lender
from gridquorum.runtime.seat import Seat
from gridquorum.runtime.tracebacks import explain
from gridquorum.runtime.workload import Reduction

__all__ = ["Reducer"]


class Reducer:
    """Does what the messages say, one at a time."""

    def __init__(self, seat: Seat, reduction: Reduction) -> None:
        self._seat, self._reduction = seat, reduction
        self._holdings = Holdings(seat.unit, reduction)
        self._lender = reduction if isinstance(reduction, Lender) else None

    def serve(self) -> None:
        """Work until the manager says that the run is over."""
        while self._listen():
            self._seat.gauge.step()

    def _listen(self) -> bool:
        for message in self._seat.post.receive(0.5):
            if isinstance(message, m.Finish):
                return False
            try:
                self._handle(message)
            except Corrupt:
                self._seat.last_words("finds that its memory fails a checksum")
                raise  # This process ends, and its replacement is fed from the journal.
            except Exception as error:
                text = f"{self._seat.unit} failed: {explain(error)}"
                self._seat.report(m.Broken(self._seat.unit, text))
        return True

    def _handle(self, message: m.Message) -> None:
        seat, holdings = self._seat, self._holdings
        match message:
            case m.Parcel() | m.Manifest() if held := holdings.take(message):
                seat.saboteur.reach("receive", held.task, holdings.piece(held.token).values)
                seat.report(held)
            case m.Gone(cohort):
                holdings.forget(cohort.unit)
                for peer in cohort.peers:
                    seat.post.forget(peer)
            case m.Reduce(round_id, tokens, recipe):
                seat.saboteur.reach("reduce", None, holdings.piece(tokens[0]).values)
                report = self._reduction.reduce(holdings.verified(tokens), recipe)
                seat.report(m.Reduced(seat.unit, round_id, report))
            case m.Write(round_id, summary):
                self._reduction.write(seat.folder.draft(round_id), summary)
                seat.saboteur.reach("write")
                seat.report(m.Written(seat.unit, round_id))
            case m.Question(sender, number, phase, question) if self._lender:
                seat.post.send(sender, m.Reply(number, self._lender.lend(phase, question)))
                seat.post.flush()
            case m.Proceed(phase) if self._lender:
                holdings.proceed(phase)
                self._lender.proceed(phase)
                if seat.unit.slot == 0:
                    threading.Thread(target=prune, args=(seat.folder.answers, phase)).start()
            case m.Garbled():
                seat.report(message)
