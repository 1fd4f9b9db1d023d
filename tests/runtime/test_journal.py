import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.journal import Journal, Record
from gridquorum.runtime.messages import Piece

TASK = (3, 4)
ARRAYS = [np.arange(6.0).reshape(2, 3).T, np.empty((0, 2)), np.arange(9000) * (1 + 2j)]


def stored(folder):
    journal = Journal(folder)
    journal.store(TASK, 7, 0, 1, Record(1.5, [Piece((i,), a) for i, a in enumerate(ARRAYS)]))
    journal.wait()
    return journal


def test_a_record_comes_back_as_it_was(tmp_path):
    journal = stored(tmp_path)
    token, (name,) = journal.find(TASK)
    record = journal.load(TASK, name)
    assert (token, record.seconds) == (7, 1.5)
    for piece, array in zip(record.pieces, ARRAYS, strict=True):
        np.testing.assert_array_equal(piece.values, array, strict=True)


def test_an_answer_is_found_only_with_a_file_of_every_rank_of_one_attempt(tmp_path):
    journal = Journal(tmp_path)
    journal.store(TASK, 1, 0, 2, Record(0, []))
    journal.store(TASK, 2, 1, 2, Record(0, []))
    assert journal.find(TASK) is None
    journal.store(TASK, 2, 0, 2, Record(0, []))
    assert journal.find(TASK) == (2, ("2.2.0", "2.2.1"))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 300) | st.integers(0, 144_000), st.sampled_from([0, 1, 128]))
def test_a_torn_or_damaged_record_is_never_read(tmp_path_factory, position, bit):
    folder = tmp_path_factory.mktemp("journal")
    journal, path = stored(folder), next(folder.glob("*/*"))
    content = bytearray(path.read_bytes())
    content[position] ^= bit
    path.write_bytes(content if bit else content[:position])
    with pytest.raises(Corrupt):
        journal.load(TASK, path.name)
