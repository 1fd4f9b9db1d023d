"""Time `combine`, then `to_grid` to every component grid, against one copy of the grids."""

import argparse

import numpy as np
from timing import best_seconds, print_table

from gridquorum.grids.axes import make_axes
from gridquorum.grids.scheme import Scheme
from gridquorum.grids.sparse import combine

# Each case is (min_level, max_level, points, field axes, dtype, memory order).
USUAL = [
    ((low,) * dimension, (high,) * dimension, points, (), float, "C")
    for points in ("periodic", "vertex", "interior")
    for dimension, low, high in [(2, 6, 14), (3, 4, 10), (4, 3, 8), (5, 2, 7), (6, 2, 6)]
]
UNUSUAL = [
    ((4,), (23,), "periodic", (), float, "C"),
    ((0, 0), (18, 18), "vertex", (), float, "C"),
    ((1, 1, 1), (15, 15, 15), "interior", (), float, "C"),
    ((8, 7, 1), (13, 12, 1), "periodic", (), float, "C"),
    ((7, 6, 1), (13, 10, 3), ("vertex", "periodic", "interior"), (), float, "C"),
    ((5, 5), (13, 13), "periodic", (3,), float, "C"),
    ((5, 5), (13, 13), "periodic", (), complex, "C"),
    ((3,) * 4, (8,) * 4, "periodic", (), float, "F"),
    ((1,) * 10, (5,) * 10, "periodic", (), float, "C"),
    ((1,) * 8, (7,) * 8, "interior", (), float, "C"),
]


def measure(min_level, max_level, points, fields, dtype, order):
    formula = Scheme(min_level=min_level, max_level=max_level).coefficients()
    axes, random = make_axes(len(min_level), points), np.random.default_rng()
    arrays = {}
    for level in formula:
        shape = [axis.size(own) for axis, own in zip(axes, level, strict=True)]
        arrays[level] = random.random((*shape, *fields)).astype(dtype, order)
    targets = {level: array.copy("K") for level, array in arrays.items()}

    def copy():
        for level, array in arrays.items():
            np.copyto(targets[level], array)

    def there_and_back():
        sparse = combine(arrays, formula, points)
        for level in formula:
            targets[level] = sparse.to_grid(level)

    # The copy runs first and alone, while its targets still have the arrays' memory order.
    (copying,) = best_seconds(copy)
    there, both = best_seconds(lambda: combine(arrays, formula, points), there_and_back)
    megabytes = sum(array.nbytes for array in arrays.values()) / 1e6
    times = [f"{seconds * 1e3:.1f}" for seconds in (copying, there, both)]
    return [len(formula), f"{megabytes:.0f}", *times, f"{both / copying:.1f}"]


def describe(min_level, max_level, points, fields, dtype, order):
    is_regular = len(set(min_level)) == len(set(max_level)) == 1
    low, high = (min_level[0], max_level[0]) if is_regular else (min_level, max_level)
    words = [f"{len(min_level)}D {low}..{high}", points if isinstance(points, str) else "mixed"]
    extras = {f"fields {fields}": fields, "complex": dtype is complex, "Fortran": order == "F"}
    return ", ".join(words + [word for word, applies in extras.items() if applies])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the cases with this in their name")
    cases = [case for case in USUAL + UNUSUAL if parser.parse_args().only in describe(*case)]
    header = ["Scheme", "Grids", "MB", "Copy, ms", "Combine, ms", "And back, ms", "Copies"]
    print_table(header, [[describe(*case), *measure(*case)] for case in cases])


if __name__ == "__main__":
    main()
