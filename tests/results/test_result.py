import h5py
import numpy as np
import pytest

import gridquorum as gq
from gridquorum.results.file import Header, write_header, write_part

GRID = {"min_level": [1], "max_level": [2], "points": "vertex", "box": [[0, 4]], "base": 1}


def write(path, seconds=1.0):
    """Values 0, 2, 8 at the coarse points, and surpluses 1 and -1 between them."""
    write_part(path, 0, np.array([[1, 0, 3], [2, 0, 2]]), np.array([0.0, 2, 8, 1, -1]))
    summary = {"status": "complete", "lost": [], "seconds": seconds}
    write_header(path, Header("run", {"grid": GRID}, summary, {(2,): 1}, {(2,): 0.5}))
    return path


def test_a_file_as_the_docs_describe_it_gives_its_function(tmp_path):
    result = gq.load(write(tmp_path / "result.h5"))
    assert result.to_grid((2,)).tolist() == [0, 2, 2, 4, 8]
    assert result([[3.5]]).tolist() == [6]
    assert (result.coefficients, result.timings) == ({(2,): 1}, {(2,): 0.5})


def test_a_file_that_is_replaced_while_it_is_open_is_not_mixed_with_the_old(tmp_path):
    result = gq.load(write(tmp_path / "result.h5"))
    write(tmp_path / "result.h5", seconds=2.0)
    with pytest.raises(gq.InputError, match="replaced"):
        result.to_grid((2,))


def test_a_file_that_is_no_whole_result_is_refused_with_the_cause(tmp_path):
    path = tmp_path / "result.h5"
    with pytest.raises(gq.InputError, match="No such file"):
        gq.load(path)
    path.write_bytes(write(path).read_bytes()[:2000])
    with pytest.raises(gq.InputError, match="no whole result"):
        gq.load(path)
    with h5py.File(write(path), "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(gq.InputError, match="upgrade"):
        gq.load(path)
