import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from gridquorum.coding.forms import flatten
from gridquorum.coding.store import Store
from gridquorum.results.file import Header, write_header
from gridquorum.results.outputs import write_outputs
from gridquorum.results.result import Result

ODD = [
    np.arange(24.0).reshape(2, 3, 4).T,
    np.arange(10, dtype=">i2")[::3],
    np.array(1 + 2j, np.complex64),
    np.zeros((0, 3), np.float16),
    np.zeros((3, 0), bool),
    np.ones((1,) * 33),
    np.array([True, False]),
    np.array([1.5], np.longdouble),
    np.array(["ünï", ""]),
    np.array([b"a\0b"]),
    np.array(["2027-01-01", "NaT"], "M8[D]"),
    np.array([(1, [2.0, 3.0])], np.dtype([("a", "u1"), ("b c", "f8", 2)], align=True)),
]


def assert_same(found, array):
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    np.testing.assert_array_equal(found.ravel(), array.ravel())


@settings(derandomize=True, deadline=None)
@given(arrays.arrays(arrays.nested_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_any_array_is_restored_from_its_bytes(array):
    form, data = flatten(array)
    found = form.restore(data.copy())
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    assert found.tobytes() == array.tobytes()


def test_outputs_come_from_the_result_file_as_they_went_in(tmp_path):
    values = [b"", b"\0text\0", *ODD]
    write_outputs(tmp_path / "out", True, ((i, *flatten(v)) for i, v in enumerate(values)))
    job, summary = {"mapreduce": {"outputs": len(values)}}, {"status": "complete", "lost": []}
    write_header(tmp_path / "out", Header("", job, summary))
    outputs = Result(tmp_path / "out").outputs
    assert outputs[:2] == values[:2]
    for found, array in zip(outputs[2:], ODD, strict=True):
        assert_same(found, array)
    assert_same(outputs[-1], ODD[-1])
    with pytest.raises(IndexError, match="the job has 14"):
        outputs[14]


@pytest.mark.parametrize("dtype", [np.clongdouble, np.dtype("u1, (2,)g, i2", align=True)])
def test_padding_does_not_make_equal_arrays_differ(dtype):
    copies = [np.full(5 * np.dtype(dtype).itemsize, junk, np.uint8).view(dtype) for junk in (0, 9)]
    for array in copies:
        for field in [array[name] for name in array.dtype.names or ()] or [array]:
            np.add(np.zeros_like(field), 1, out=field)
    (form, first), (_, second) = map(flatten, copies)
    assert first.tobytes() == second.tobytes()
    assert_same(form.restore(first), copies[0])


@pytest.mark.parametrize("value", ["text", 3, None, [1], np.array([{}]), np.ma.array([1])])
def test_what_would_not_arrive_intact_is_refused(value):
    with pytest.raises(TypeError):
        flatten(value)


def test_the_store_spills_what_passes_its_budget_and_reuses_what_is_freed(tmp_path):
    store, data = Store(100, tmp_path), np.arange(60, dtype=np.uint8)
    first, second = store.adopt(data), store.adopt(data[::-1].copy())
    assert store.spilled == 60
    assert second.read(10, 13).tolist() == [49, 48, 47]
    del first
    store.allocate(100)
    assert store.spilled == 60
    assert not list(tmp_path.iterdir())
