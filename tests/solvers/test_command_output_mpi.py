"""Four ranks read what other libraries have written, and refuse what is not the grid's."""

import os
from itertools import product

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io

from gridquorum.job.solver import SolveError

pytestmark = pytest.mark.mpi

SHAPE = (8, 6)
# Eighths are exact in single precision and in text.
U = np.random.default_rng(0).integers(-800, 800, (*SHAPE, 3, 2)) / 8
"""By x, y, time and field."""
PLANE = U[..., 0, 0]
NAMED = {"times": [0.5, 1, 2], "fields": ["u", "v"]}


def npy(path, values):
    with path.open("wb") as file:
        np.save(file, values)


def hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["results/Vec_0x84000000_0"] = values


def netcdf4(path, values, names="abcd"):
    with netCDF4.Dataset(path, "w") as file:
        axes = list(map(file.createDimension, names, values.shape))
        file.createVariable(names[0], "f8", axes[:1])[:] = np.arange(len(values))
        file.createVariable("u", values.dtype, axes)[:] = values


def classic(path, values):
    with scipy.io.netcdf_file(path, "w") as file:
        list(map(file.createDimension, "abcd", values.shape))
        file.createVariable("u", values.dtype, tuple("abcd"[: values.ndim]))[:] = values


def petsc(path, *vectors, index=">i4"):
    with path.open("wb") as file:
        for values in vectors:
            file.write(np.array([1211214, values.size], index).tobytes())
            file.write(values.astype(values.dtype.newbyteorder(">")).tobytes())


def raw(path, values):
    path.write_bytes(values.tobytes())


def fortran(path, *records, marker="<i4"):
    with path.open("wb") as file:
        for record in records:
            data = record if isinstance(record, bytes) else record.tobytes()
            length = np.array(len(data), marker).tobytes()
            file.write(length + data + length)


def text(path, values):
    np.savetxt(path, values.reshape(-1, values.shape[-1]))


def ints(*numbers):
    return np.array(numbers, "i4")


WRITERS = [
    *[("npy", npy), ("hdf5", hdf5), ("netcdf", netcdf4), ("netcdf", classic)],
    *[("petsc", petsc), ("raw", raw), ("fortran", fortran), ("text", text)],
]
each_writer = pytest.mark.parametrize(("format", "write"), WRITERS)


def one_file(cohort, write, values, shape=SHAPE, **keys):
    return cohort.read(lambda made: write(made / "u", values), shape, output="u", **keys)


@each_writer
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_each_format_gives_the_grid_s_axes_then_times_then_fields(cohort, format, write, dtype):
    keys = NAMED | ({"dtype": dtype} if format in ("petsc", "raw", "fortran") else {})
    stored = U.transpose(2, 1, 3, 0).astype(dtype)
    found = one_file(cohort, write, stored, format=format, axes=["time", "y", "field", "x"], **keys)
    np.testing.assert_array_equal(found, U)
    if format not in ("fortran", "text"):
        assert [own[0].values.shape[1] for own in cohort.blocks] == [1, 2, 1, 2]


@each_writer
@pytest.mark.parametrize("kept", [0, 0.5, -32])
def test_a_short_file_is_a_fault_that_shows_the_log(cohort, format, write, kept):
    def write_short(path, values):
        write(path, values)
        os.truncate(
            path, int(path.stat().st_size * kept if kept >= 0 else path.stat().st_size + kept)
        )

    with pytest.raises(SolveError, match=r"(?s)/u cannot be used.*program\.log:\n  \$ .*cp"):
        one_file(cohort, write_short, PLANE, format=format, axes=["x", "y"])


@each_writer
@pytest.mark.parametrize("shape", [(9, 7), (8, 12)])
def test_a_file_of_another_size_is_a_fault(cohort, format, write, shape):
    with pytest.raises(SolveError, match=r"\(x: 8, y: 6\).*grid\.points"):
        one_file(cohort, write, np.ones(shape), format=format, axes=["x", "y"])


@pytest.mark.parametrize(("format", "write"), [*WRITERS[:4], WRITERS[-1]])
def test_a_transposed_array_is_a_fault_wherever_the_file_shows_it(cohort, format, write):
    with pytest.raises(SolveError, match=r'axes = \["y", "x"\] would fit|along a line last'):
        one_file(cohort, write, PLANE.T.copy(), format=format, axes=["x", "y"])


def test_a_square_array_is_held_to_the_names_that_the_file_gives_its_axes(cohort):
    with pytest.raises(SolveError, match=r'calls its axes \["y", "x"\]'):
        one_file(cohort, lambda p, v: netcdf4(p, v, "yx"), PLANE[:6], (6, 6), format="netcdf")


def test_further_axes_complex_values_and_more_ranks_than_rows_need_no_setting(cohort):
    values = np.asfortranarray(U[:3] * 1j)
    np.testing.assert_array_equal(one_file(cohort, npy, values, (3, 6), format="npy"), values)


def test_values_that_were_never_written_are_a_fault(cohort):
    def empty(path, values):
        with h5py.File(path, "w") as file:
            file.create_dataset("u", values.shape, "f8")

    for format, write in [("hdf5", empty), ("netcdf", netcdf4)]:
        with pytest.raises(SolveError, match="never written"):
            one_file(cohort, write, np.ma.masked_greater(PLANE, 90), format=format)


def test_times_and_fields_may_have_files_and_datasets_of_their_own(cohort):
    def write(made):
        for index, time in enumerate(["0.5", "1", "2"]):
            with h5py.File(made / f"at-{time}.h5", "w") as file:
                file[f"step{index}/u_17"], file[f"step{index}/v_4"] = U[:, :, index].T

    keys = {"output": "at-{time}.h5", "axes": ["y", "x"], **NAMED}
    found = cohort.read(write, SHAPE, dataset="step{time_index}/{field}_*", **keys)
    np.testing.assert_array_equal(found, U)
    with pytest.raises(SolveError, match=r'"step1/u_17", "step1/v_4": solver\.dataset must pick'):
        cohort.read(write, SHAPE, output="at-1.h5")


def test_a_missing_time_is_a_fault(cohort):
    with pytest.raises(SolveError, match="time: 3"):
        one_file(cohort, npy, U[:, :, :2], format="npy", **NAMED)


@pytest.mark.parametrize(
    ("write", "keys"),
    [
        (lambda p, u: petsc(p, -u, u, index=">i8"), {"format": "petsc", "dataset": -1}),
        (lambda p, u: fortran(p, *u), {"format": "fortran"}),
        (lambda p, u: fortran(p, b"title", -u, u), {"format": "fortran", "skip": 1, "dataset": 2}),
        (
            lambda p, u: fortran(p, u.astype(">f4"), marker=">i4"),
            {"format": "fortran", "dtype": ">f4"},
        ),
        (
            lambda p, u: fortran(p, ints(8, 6).tobytes() + u.tobytes()),
            {"format": "fortran", "header": ["nx", "ny"]},
        ),
        (
            lambda p, u: p.write_bytes(b"abc" + ints(7, 8, 6).tobytes() + u.tobytes()),
            {"format": "raw", "skip": 3, "header": ["skip", "points"]},
        ),
    ],
)
def test_records_headers_and_byte_orders_are_read_as_legacy_codes_write_them(cohort, write, keys):
    np.testing.assert_array_equal(one_file(cohort, write, PLANE, axes=["x", "y"], **keys), PLANE)


def test_a_header_with_another_size_is_a_fault(cohort):
    keys = {"format": "fortran", "header": ["points"], "axes": ["x", "y"]}
    with pytest.raises(SolveError, match="gives x 6 points, but the grid has 8"):
        one_file(cohort, lambda p, u: fortran(p, ints(6, 8), u), PLANE, **keys)


def lines_of(values, form="{} {} {} {}", shift=0):
    """A line for each point, with x fastest."""
    points = product(range(values.shape[1]), range(values.shape[0]))
    return [form.format((i + shift) / 8, round(j / 6, 4), *values[i, j]) for j, i in points]


def read_lines(cohort, lines, **keys):
    def write(path, lines):
        path.write_bytes("\n".join(lines).encode())

    return one_file(cohort, write, lines, format="text", **keys)


@pytest.mark.parametrize(
    ("top", "form", "skip"),
    [
        ("# x y v u", " {} {}  {} {}\n", 0),
        ("\ufeffx,y,v,u", '{},{},"{}", {}\r', 1),
        ("% gnuplot", "{};{};{};{};", 0),
        ("", "{}\t{}\t{}D+00\t{}+000 # Fortran's exponents", 0),
    ],
)
def test_text_columns_are_placed_by_their_coordinates(cohort, top, form, skip):
    lines = [top, *lines_of(U[:, :, 0], form)]
    found = read_lines(cohort, lines, columns=["x", "y", "v", "u"], fields=["u", "v"], skip=skip)
    np.testing.assert_array_equal(found, U[:, :, 0, ::-1])


def test_a_column_of_times_must_have_the_job_s_times(cohort):
    def lines(*times):
        return [s for k, t in enumerate(times) for s in lines_of(U[:, :, k], f"{t} {{}} {{}} {{}}")]

    keys = {"columns": ["time", "x", "y", "value"], "times": [0.5, 1, 5]}
    np.testing.assert_array_equal(read_lines(cohort, lines(0.5, 1, 5), **keys), U[..., 0])
    with pytest.raises(SolveError, match=r"no line of the time 5, but of \[0.5, 1.0, 11.1\]"):
        read_lines(cohort, lines(0.5, 1, 11.1), **keys)


def test_text_without_coordinates_follows_the_axes(cohort):
    keys = {"columns": ["skip", "skip", "value", "skip"], "axes": ["y", "x"]}
    labelled = lines_of(U[:, :, 0], "node {1} {2} ok")
    np.testing.assert_array_equal(read_lines(cohort, labelled, **keys), PLANE)
    wrapped = [" ".join(map(str, PLANE.flat[at : at + 5])) for at in range(0, 48, 5)]
    found = read_lines(cohort, ["8 6", *wrapped], axes=["x", "y"], header=["points"])
    np.testing.assert_array_equal(found, PLANE)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (lines_of(U[:, :, 0], shift=0.5), r"line at x = 0.0625.*grid\.points"),
        (lines_of(U[:, :, 0], "{1} {0} {2} {3}"), "line at x = 0.1667"),
        (lines_of(U[:, :, 0])[:-1], "each point of a box once"),
        (lines_of(U[:, :, 0])[:-8], "does not cover"),
        (lines_of(U[:, :, 0]) * 2, "each point of a box once"),
        (["x y u v", *lines_of(U[:, :, 0])], r"'x'.*solver\.skip"),
        (lines_of(U[:, :, 0], "{} {} ****** {}"), r"'\*+'"),
        ([s.replace(".", ",") for s in lines_of(U[:, :, 0], "{};{};{};{}")], "'0,0'"),
    ],
)
def test_text_that_is_not_of_this_grid_is_a_fault(cohort, lines, words):
    with pytest.raises(SolveError, match=words):
        read_lines(cohort, lines, columns=["x", "y", "value", "skip"])


def per_rank(cohort, write, xs, ys, numbers=range(9), **keys):
    """The blocks between the cuts `xs` and `ys`, numbered with x fastest."""
    boxes = [(x, y) for y in map(slice, ys, ys[1:]) for x in map(slice, xs, xs[1:])]

    def write_all(made):
        for number, box in zip(numbers, boxes, strict=False):
            write(made / f"u.{number:03}", PLANE[box].T, *box)

    return cohort.read(write_all, SHAPE, output="u.{rank:03d}", axes=["y", "x"], **keys)


def with_bounds(path, values, x, y):
    fortran(path, ints(x.start + 1, x.stop, y.start + 1, y.stop), values)


def with_coordinates(path, values, x, y):
    points = np.mgrid[y, x][::-1].reshape(2, -1).T / SHAPE
    np.savetxt(path, np.column_stack([points, values.reshape(-1)]))


BOUNDS = {"format": "fortran", "header": ["first[0]", "last[0]", "first[1]", "last[1]"]}


@pytest.mark.parametrize(
    ("write", "xs", "ys", "keys"),
    [
        (
            lambda p, u, x, y: npy(p, u),
            [0, 3, 8],
            [0, 1, 4, 6],
            {"format": "npy", "split": ["y", "x"]},
        ),
        (lambda p, u, x, y: raw(p, u), [0, 3, 3, 7, 8], [0, 6], {"format": "raw", "split": ["x"]}),
        (with_bounds, [0, 5, 8], [0, 2, 6], BOUNDS | {"numbers": [4, 2, 1, 3]}),
        (
            with_coordinates,
            [0, 5, 8],
            [0, 2, 6],
            {"format": "text", "columns": ["x", "y", "value"]},
        ),
    ],
)
def test_files_per_rank_are_placed_by_their_order_header_or_coordinates(
    cohort, write, xs, ys, keys
):
    np.testing.assert_array_equal(per_rank(cohort, write, xs, ys, **keys), PLANE)


@pytest.mark.parametrize("numbers", [[0, 1, 2], [0, 1, 9, 3]])
def test_a_missing_rank_s_file_is_a_fault(cohort, numbers):
    with pytest.raises(SolveError, match=r"does not cover the \(8, 6\) points"):
        per_rank(cohort, with_bounds, [0, 5, 8], [0, 2, 6], numbers, **BOUNDS)


def test_blocks_that_overlap_are_a_fault_though_their_sizes_add_up(cohort):
    def same_place(path, values, x, y):
        with_bounds(path, values, slice(0, 4), y)

    with pytest.raises(SolveError, match="does not cover"):
        per_rank(cohort, same_place, [0, 4, 8], [0, 6], **BOUNDS)


@pytest.mark.parametrize(
    ("printed", "keys", "expected"),
    [
        ("19.5", {}, 19.5),
        ("1\n2\n3", {}, [1, 2, 3]),
        ("it 1 lambda = 3\nit 2 lambda = 2.5D+00 after 7 s", {"dataset": "lambda"}, 2.5),
        ("lift: 2\ndrag: -1e-2", {"dataset": "{field}", "fields": ["drag", "lift"]}, [-0.01, 2]),
    ],
)
def test_a_value_may_be_printed(cohort, printed, keys, expected):
    keys = keys | {"options": {"text": printed}, "output": "-", "returns": "value"}
    found = cohort.solve(SHAPE, command="echo {text}", launcher="", **keys)
    assert found.tolist() == expected
    assert [len(own) for own in cohort.blocks] == [1, 0, 0, 0]


def test_a_value_may_be_a_scalar_dataset(cohort):
    assert one_file(cohort, hdf5, 2.5, format="hdf5", returns="value").tolist() == 2.5
