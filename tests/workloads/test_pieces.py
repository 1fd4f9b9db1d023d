"""What a Python solver may hand over."""

import numpy as np
import pytest

from gridquorum.job.solver import BlockError, Task
from gridquorum.runtime.workload import Malformed
from gridquorum.workloads.combination.pieces import hand_over, to_pieces

U = np.arange(24.0).reshape(4, 2, 3)
NAMED = {"times": (0.1, 0.2, 0.3), "fields": ("u", "v")}


def returned(whole, shape, rank=0, **named):
    task = Task(None, {}, **named)
    hand_over(whole, shape, task, rank)
    return to_pieces(task, shape, rank)


def test_fields_by_name_are_stacked_after_the_times_in_the_job_s_order():
    (piece,) = returned({"v": -U, "u": U}, (4, 2), **NAMED)
    assert piece.label == (0, 0)
    np.testing.assert_array_equal(piece.values, U[..., None] * [1, -1])


def test_a_value_is_one_piece_of_the_first_rank():
    (piece,) = returned(2, ())
    assert (piece.label, piece.values.shape, piece.values) == ((), (), 2.0)
    assert returned(2, (), rank=1) == []
    (piece,) = returned({"v": [4, 5, 6], "u": [1, 2, 3]}, (), **NAMED)
    assert piece.values.tolist() == [[1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize("shape", [(4, 2), (4, 2, 3), (4, 2, 2, 3), (4, 2, 3, 1)])
def test_a_wrong_number_of_times_or_fields_is_malformed(shape):
    with pytest.raises(Malformed, match=r"3 for solver\.times, then one of 2 for solver\.fields"):
        returned(np.ones(shape), (4, 2), **NAMED)


@pytest.mark.parametrize("whole", [{"u": U}, {"u": U, "w": U}, {"u": U, "v": U[..., 0]}])
def test_fields_of_other_names_or_of_unlike_shapes_are_refused(whole):
    with pytest.raises(BlockError, match="fields"):
        returned(whole, (4, 2), **NAMED)
