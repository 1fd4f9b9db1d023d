"""The answers that one reducer holds, and those that are on their way to it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gridquorum.runtime.codec import Corrupt, checksum
from gridquorum.runtime.messages import Held, Manifest, Parcel, Piece, TaskId, Unit
from gridquorum.runtime.workload import Reduction

__all__ = ["Holdings"]


@dataclass
class _Delivery:
    pieces: dict[int, Piece] = field(default_factory=dict)
    manifest: Manifest | None = None


@dataclass(frozen=True)
class _Answer:
    task: TaskId
    phase: int
    piece: Piece
    digest: bytes


class Holdings:
    """An answer is held only when its manifest and every parcel that it counts have arrived."""

    def __init__(self, unit: Unit, reduction: Reduction) -> None:
        self._unit, self._reduction = unit, reduction
        self._deliveries: dict[tuple[Unit, int], _Delivery] = defaultdict(_Delivery)
        self._answers: dict[int, _Answer] = {}
        self._gone: set[Unit] = set()

    def take(self, message: Parcel | Manifest) -> Held | None:
        """Take a part of an answer, and acknowledge the answer if that makes it whole."""
        if message.unit in self._gone:
            return None
        if isinstance(message, Parcel):
            key = message.unit, message.attempt
            self._deliveries[key].pieces[message.number] = message.piece
        else:
            key = message.unit, message.attempt.id
            self._deliveries[key].manifest = message
        manifest = self._deliveries[key].manifest
        if not manifest or len(self._deliveries[key].pieces) < manifest.parcels:
            return None
        task, token = manifest.attempt.task, manifest.attempt.token
        pieces = list(self._deliveries.pop(key).pieces.values())
        if token not in self._answers:
            piece = self._reduction.gather(task, pieces, manifest.note)
            self._answers[token] = _Answer(
                task, manifest.attempt.phase, piece, checksum(piece.values)
            )
        return Held(self._unit, task, token, self.piece(token).values.nbytes)

    def forget(self, cohort: Unit) -> None:
        """Discard what a dead cohort has half sent, now and later."""
        self._gone.add(cohort)
        for key in [key for key in self._deliveries if key[0] == cohort]:
            del self._deliveries[key]

    def proceed(self, phase: int) -> None:
        """Discard the answers of earlier phases."""
        self._answers = {token: own for token, own in self._answers.items() if own.phase >= phase}

    def piece(self, token: int) -> Piece:
        """This reducer's part of an answer."""
        return self._answer(token).piece

    def verified(self, tokens: Iterable[int]) -> dict[TaskId, Piece]:
        """These answers by task, unless one has become `Corrupt` since it arrived."""
        answers = list(map(self._answer, tokens))
        if any(checksum(answer.piece.values) != answer.digest for answer in answers):
            raise Corrupt("an answer has changed in this reducer's memory")
        return {answer.task: answer.piece for answer in answers}

    def _answer(self, token: int) -> _Answer:
        if token not in self._answers:
            raise Corrupt("an answer was discarded on the word of an earlier leader")
        return self._answers[token]
