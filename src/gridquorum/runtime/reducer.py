"""A reducer: it holds its part of each answer, and makes its part of the result."""

from collections import defaultdict
from dataclasses import dataclass, field

from gridquorum.errors import GridquorumError
from gridquorum.runtime import messages as m
from gridquorum.runtime.codec import Corrupt, checksum
from gridquorum.runtime.seat import Seat
from gridquorum.runtime.tracebacks import describe
from gridquorum.runtime.workload import Reduction

__all__ = ["Reducer"]


@dataclass
class _Delivery:
    pieces: list[m.Piece] = field(default_factory=list)
    manifest: m.Manifest | None = None


@dataclass(frozen=True)
class _Answer:
    task: m.TaskId
    piece: m.Piece
    digest: bytes


class Reducer:
    """An answer is held only when its manifest and every parcel that it counts have arrived."""

    def __init__(self, seat: Seat, reduction: Reduction) -> None:
        self._seat, self._reduction = seat, reduction
        self._deliveries: dict[tuple[m.Unit, int], _Delivery] = defaultdict(_Delivery)
        self._answers: dict[int, _Answer] = {}
        self._gone: set[m.Unit] = set()

    def serve(self) -> None:
        """Work until the manager says that the run is over."""
        while self._listen():
            self._seat.gauge.step()

    def _listen(self) -> bool:
        for message in self._seat.post.receive(1.0):
            if isinstance(message, m.Finish):
                return False
            try:
                self._handle(message)
            except Corrupt:
                raise  # This process ends, and its replacement is fed from the journal.
            except Exception as error:
                is_plain = isinstance(error, OSError | MemoryError | GridquorumError)
                text = f"{self._seat.unit} failed: {error if is_plain else describe(error)}"
                self._seat.report(m.Broken(self._seat.unit, text))
        return True

    def _handle(self, message: m.Message) -> None:
        seat = self._seat
        match message:
            case m.Parcel(unit, attempt, piece) if unit not in self._gone:
                self._deliveries[unit, attempt].pieces.append(piece)
                self._complete(unit, attempt)
            case m.Manifest(unit, attempt) if unit not in self._gone:
                self._deliveries[unit, attempt.id].manifest = message
                self._complete(unit, attempt.id)
            case m.Gone(cohort):
                self._forget(cohort)
            case m.Reduce():
                seat.report(m.Reduced(seat.unit, message.round, self._reduce(message)))
            case m.Write(round_id, summary):
                self._reduction.write(seat.folder.draft(round_id), summary)
                seat.saboteur.reach("write")
                seat.report(m.Written(seat.unit, round_id))
            case m.Garbled():
                seat.report(message)

    def _complete(self, unit: m.Unit, attempt: int) -> None:
        delivery = self._deliveries[unit, attempt]
        manifest = delivery.manifest
        if not manifest or len(delivery.pieces) < manifest.parcels:
            return
        del self._deliveries[unit, attempt]
        task, token = manifest.attempt.task, manifest.token
        if token not in self._answers:
            piece = self._reduction.gather(task, delivery.pieces, manifest.note)
            self._answers[token] = _Answer(task, piece, checksum(piece.values))
        values = self._answers[token].piece.values
        self._seat.saboteur.reach("receive", task, values)
        self._seat.report(m.Held(self._seat.unit, task, token, values.nbytes))

    def _forget(self, cohort: m.Ready) -> None:
        self._gone.add(cohort.unit)
        for key in [key for key in self._deliveries if key[0] == cohort.unit]:
            del self._deliveries[key]
        for peer in cohort.peers:
            self._seat.post.forget(peer)

    def _reduce(self, order: m.Reduce) -> object:
        answers = [self._answers[token] for token in order.tokens]
        self._seat.saboteur.reach("reduce", None, answers[0].piece.values if answers else None)
        if any(checksum(answer.piece.values) != answer.digest for answer in answers):
            raise Corrupt("an answer has changed in this reducer's memory")
        return self._reduction.reduce({a.task: a.piece for a in answers}, order.recipe)
