import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from modelled import make_setup
from whole_runs import nodes

import gridquorum as gq
from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Malformed, TaskError
from gridquorum.workloads.combination.notes import agree, inspect_block, merge
from gridquorum.workloads.combination.sizes import blown_up, outliers

SHAPES = {
    "wave": lambda x: np.prod([np.sin(2 * np.pi * axis) for axis in x], axis=0),
    "cone": lambda x: np.maximum(0, 1 - np.sqrt(sum((axis - 0.43) ** 2 for axis in x)) / 0.3),
    "step": lambda x: 1.0 * (sum(x) > 0.77),
    "box": lambda x: 1.0 * np.all([abs(axis - 0.5) < 0.1 for axis in x], axis=0),
}
SCHEMES = [((2, 2), (7, 7)), ((1, 1), (4, 4)), ((2, 2, 2), (5, 5, 5)), ((1,) * 4, (6,) * 4)]
CONVENTIONS = ["periodic", "vertex", "interior"]


def note(values):
    return inspect_block(Piece((0,) * values.ndim, values))


def solutions(shape, scheme, points):
    return {
        level: SHAPES[shape](np.meshgrid(*(nodes(points, own) for own in level), indexing="ij"))
        for level in gq.Scheme(*scheme).grids
    }


@pytest.mark.parametrize("points", CONVENTIONS)
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_wave_a_cone_or_a_step_makes_no_grid_suspect(shape, scheme, points):
    grids = solutions(shape, scheme, points)
    assert not outliers({level: note(values) for level, values in grids.items()})


@settings(derandomize=True, deadline=None, max_examples=300)
@given(*map(st.sampled_from, (list(SHAPES), SCHEMES, CONVENTIONS, [-1000, 1000])), st.data())
def test_any_one_value_that_is_off_a_thousandfold_is_caught(shape, scheme, points, factor, data):
    grids = solutions(shape, scheme, points)
    size = max(np.abs(values).max() for values in grids.values())
    level = data.draw(st.sampled_from(list(grids)))
    grids[level].flat[data.draw(st.integers(0, grids[level].size - 1))] += factor * size
    assert outliers({level: note(values) for level, values in grids.items()}) == [level]


@pytest.mark.parametrize("points", CONVENTIONS)
def test_a_peak_that_most_grids_miss_is_not_taken_for_a_blow_up(points):
    problem, _ = make_setup((2, 2), (6, 6), points)
    notes = {}
    for level in problem.scheme.grids:
        x, y = np.meshgrid(*problem.grid(level).axes, indexing="ij")
        values = np.exp(-((x - 0.4375) ** 2 + (y - 0.4375) ** 2) / 0.01**2)
        common = problem.common(level, (0, 0))
        np.testing.assert_array_equal(x[common][:, 0], nodes(points, 2))
        notes[level] = inspect_block(Piece((0, 0), values), common)
    assert outliers(notes)
    assert not blown_up(notes)


def test_answers_agree_in_spite_of_rounding_but_not_with_a_value_in_another_place():
    values = np.random.default_rng(0).random((16, 8))
    assert agree(note(values), note(values * (1 + 1e-10)))
    first, second = np.zeros((2, 16, 8))
    first[3, 4] = second[4, 3] = 1000
    assert not agree(note(first), note(second))


def test_a_grid_s_note_does_not_depend_on_its_blocks():
    values = np.random.default_rng(0).normal(size=(9, 7, 2))
    blocks = [
        Piece((0, 0), values[:4]),
        Piece((4, 0), values[4:, :2]),
        Piece((4, 2), values[4:, 2:]),
    ]
    whole = inspect_block(Piece((0, 0), values))
    merged = merge((9, 7), [inspect_block(block) for block in blocks])
    assert (merged.shape, merged.peak, merged.runner_up) == ((9, 7, 2), whole.peak, whole.runner_up)
    assert agree(merged, whole)


RANGES = st.tuples(st.integers(0, 2), st.integers(1, 3)).filter(lambda ends: ends[0] < ends[1])


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.tuples(RANGES, RANGES), min_size=1, max_size=4))
def test_blocks_pass_exactly_if_they_cover_each_point_once(boxes):
    cover, notes = np.zeros((3, 3)), []
    for rows, columns in boxes:
        box = cover[slice(*rows), slice(*columns)]
        box += 1
        notes.append(inspect_block(Piece((rows[0], columns[0]), np.ones(box.shape))))
    if (cover == 1).all():
        assert merge((3, 3), notes).mass == 9
    else:
        with pytest.raises(Malformed, match="each point exactly once"):
            merge((3, 3), notes)


@pytest.mark.parametrize("bad", [np.nan, -np.inf, complex(0, np.nan)])
def test_nan_and_infinity_are_refused_with_their_place(bad):
    with pytest.raises(TaskError, match=r"\[5, 7\]"):
        inspect_block(Piece((4, 6), np.array([[9e99, 0], [0, bad]])))
