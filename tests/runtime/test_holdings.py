from itertools import permutations

import numpy as np
import pytest

from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.holdings import Holdings
from gridquorum.runtime.messages import Attempt, Manifest, Parcel, Piece, Unit

COHORT, REDUCER = Unit("cohort", 0, 2, 1), Unit("reducer", 0, 1, 1)
HALVES = [Parcel(COHORT, 5, rank, Piece((rank,), np.array([rank + 1.0]))) for rank in (0, 1)]
MANIFEST = Manifest(COHORT, Attempt(5, (3, 3)), 2, None)


class Joining:
    def gather(self, task, pieces, note):
        return Piece((), np.concatenate([p.values for p in sorted(pieces, key=lambda p: p.label)]))


@pytest.mark.parametrize("order", list(permutations([*HALVES, MANIFEST])))
def test_an_answer_is_held_once_all_of_it_has_arrived_and_not_for_duplicates(order):
    holdings = Holdings(REDUCER, Joining())
    assert not any(holdings.take(message) for message in order[:2] * 2)
    assert holdings.take(order[2]).token == 5
    assert holdings.verified([5])[3, 3].values.tolist() == [1, 2]


def test_a_cohort_that_was_given_up_changes_nothing():
    holdings = Holdings(REDUCER, Joining())
    holdings.take(HALVES[0])
    holdings.forget(COHORT)
    assert not any(holdings.take(message) for message in [*HALVES, MANIFEST])


def test_an_answer_that_changes_in_memory_is_not_reduced():
    holdings = Holdings(REDUCER, Joining())
    for message in [*HALVES, MANIFEST]:
        holdings.take(message)
    holdings.piece(5).values[0] += 1e-12
    with pytest.raises(Corrupt):
        holdings.verified([5])
