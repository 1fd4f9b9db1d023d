import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.journal import Journal, Record, load, prune, survey
from gridquorum.runtime.messages import Piece, Stored

ARRAYS = [np.arange(6.0).reshape(2, 3).T, np.empty((0, 2)), np.arange(9000) * (1 + 2j)]


def store_two(folder):
    journal, pieces = Journal(folder / "file"), [Piece((i,), a) for i, a in enumerate(ARRAYS)]
    places = [journal.append(Record((token,), token, 1, 1.5, pieces)) for token in (1, 2)]
    journal.wait()
    return places


def assert_is_intact(record):
    assert record.seconds == 1.5
    for piece, array in zip(record.pieces, ARRAYS, strict=True):
        np.testing.assert_array_equal(piece.values, array, strict=True)


def test_records_come_back_as_they_were_and_only_under_their_own_token(tmp_path):
    first, second = store_two(tmp_path)
    assert survey(tmp_path)[0] == {(1,): Stored(1, (first,)), (2,): Stored(2, (second,))}
    assert_is_intact(load(tmp_path, second, 2))
    with pytest.raises(Corrupt):
        load(tmp_path, second, 1)


def test_the_latest_answer_with_a_record_of_every_rank_is_found(tmp_path):
    ranks = [Journal(tmp_path / name) for name in "ab"]
    places = {token: [r.append(Record((3,), token, 2, 0, [])) for r in ranks] for token in (1, 2)}
    ranks[0].append(Record((3,), 3, 2, 0, []))
    assert survey(tmp_path)[0] == {(3,): Stored(2, tuple(places[2]))}


@settings(derandomize=True, deadline=None)
@given(
    st.integers(0, 15) | st.integers(24, 300) | st.integers(24, 144_000), st.sampled_from([0, 1])
)
def test_a_torn_or_damaged_record_is_never_read_and_spoils_no_earlier(tmp_path_factory, at, bit):
    folder = tmp_path_factory.mktemp("journal")
    first, second = store_two(folder)
    content = bytearray((folder / first.file).read_bytes())
    content[second.offset + at] ^= bit
    (folder / first.file).write_bytes(content if bit else content[: second.offset + at])
    with pytest.raises(Corrupt):
        load(folder, second, 2)
    assert survey(folder)[0][1,] == Stored(1, (first,))
    assert_is_intact(load(folder, first, 1))


def test_phases_are_kept_apart_and_only_the_last_three_stay(tmp_path):
    journal = Journal(tmp_path / "1.0.0")
    for token, phase in enumerate([0, 1, 2, 3, 4, 3]):
        journal.append(Record((7,), token, 1, 0, [], phase))
    prune(tmp_path, 4)
    assert {phase: own[7,].token for phase, own in survey(tmp_path).items()} == {2: 2, 3: 5, 4: 4}
