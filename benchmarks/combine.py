"""Time `combine` and the way back to every component grid, against one copy of the grids.

The tables are for shapes of grids, for the bases, and for the reducers' recombination step.
"""

import argparse
from functools import partial

import numpy as np
from timing import best_seconds, print_table

from gridquorum.grids.axes import make_axes
from gridquorum.grids.bases import BASES
from gridquorum.grids.partition import shares
from gridquorum.grids.parts import CombinedShare
from gridquorum.grids.scheme import Scheme
from gridquorum.grids.sparse import combine

# Each case is (min_level, max_level, points, field axes, dtype, memory order).
USUAL = [
    ((low,) * dimension, (high,) * dimension, points, (), float, "C")
    for points in ("periodic", "vertex", "interior", "cell")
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


class Grids:
    """Random values on the grids of a case's formula."""

    def __init__(self, min_level, max_level, points, fields, dtype, order):
        self.range, self.points = (min_level, max_level), points
        self.formula = Scheme(min_level, max_level).coefficients()
        axes, random = make_axes(len(min_level), points), np.random.default_rng()
        self.arrays = {}
        for level in self.formula:
            shape = [axis.size(own) for axis, own in zip(axes, level, strict=True)]
            self.arrays[level] = random.random((*shape, *fields)).astype(dtype, order)
        self.targets = {level: array.copy("K") for level, array in self.arrays.items()}
        # The copy runs first and alone, while its targets still have the arrays' memory order.
        (self.copying,) = best_seconds(self.copy)

    def copy(self):
        for level, array in self.arrays.items():
            np.copyto(self.targets[level], array)

    def combine(self, basis="hat"):
        return combine(self.arrays, self.formula, self.points, basis=basis)

    def there_and_back(self, basis="hat"):
        sparse = self.combine(basis)
        for level in self.formula:
            self.targets[level] = sparse.restrict(level)

    def reducers(self, count, basis):
        """All reducers' steps, one after the other, and their points over those of the grids."""
        axes = make_axes(len(self.range[0]), self.points, basis=basis)
        held = [(s, self.local(s)) for s in shares(axes, *self.range, count, restricts=True)]

        def step():
            for share, arrays in held:
                combined = CombinedShare(share, arrays, self.formula)
                for level in self.formula:
                    self.targets[level], _ = combined.restrict(level)

        return step, sum(size(arrays) for _, arrays in held) / size(self.arrays)

    def local(self, share):
        origin = (0,) * len(share.spans)
        cuts = {level: share.cut(level, array, origin) for level, array in self.arrays.items()}
        return {
            level: np.ascontiguousarray(cut[0]) if cut else np.empty(share.shape(level))
            for level, cut in cuts.items()
        }


def size(arrays):
    return sum(array.nbytes for array in arrays.values())


def shapes(grids):
    there, both = best_seconds(grids.combine, grids.there_and_back)
    times = [f"{seconds * 1e3:.1f}" for seconds in (grids.copying, there, both)]
    megabytes = f"{size(grids.arrays) / 1e6:.0f}"
    return [len(grids.formula), megabytes, *times, f"{both / grids.copying:.1f}"]


def bases(grids):
    hat, *others = best_seconds(*(partial(grids.there_and_back, basis) for basis in BASES))
    return [f"{hat * 1e3:.1f}", *(f"{seconds / hat:.2f}" for seconds in others)]


def recombination(grids):
    row = []
    for count, basis in REDUCERS:
        step, held = grids.reducers(count, basis)
        copies = best_seconds(step)[0] / grids.copying
        row.append(f"{copies:.1f}" + (f" ({held:.2f} held)" if count > 1 else ""))
    return row


REDUCERS = [*((1, basis) for basis in BASES), (4, "hat"), (4, "biorthogonal")]
# Each table has its measure, its cases and its columns.
TABLES = {
    "shapes": (
        shapes,
        USUAL + UNUSUAL,
        ["Grids", "MB", "Copy, ms", "Combine, ms", "And back, ms", "Copies"],
    ),
    "bases": (
        bases,
        [case for case in USUAL if case[2] in ("periodic", "vertex")],
        ["Hat, ms", *(f"{basis} over hat" for basis in list(BASES)[1:])],
    ),
    "recombination": (
        recombination,
        [case for case in USUAL if case[2] != "interior"],
        [f"Copies, {count} x {basis}" for count, basis in REDUCERS],
    ),
}


def describe(min_level, max_level, points, fields, dtype, order):
    is_regular = len(set(min_level)) == len(set(max_level)) == 1
    low, high = (min_level[0], max_level[0]) if is_regular else (min_level, max_level)
    words = [f"{len(min_level)}D {low}..{high}", points if isinstance(points, str) else "mixed"]
    extras = {f"fields {fields}": fields, "complex": dtype is complex, "Fortran": order == "F"}
    return ", ".join(words + [word for word, applies in extras.items() if applies])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the cases with this in their name")
    parser.add_argument("--table", choices=TABLES, help="print this table alone")
    arguments = parser.parse_args()
    for name in [arguments.table] if arguments.table else TABLES:
        measure, cases, header = TABLES[name]
        cases = [case for case in cases if arguments.only in describe(*case)]
        print_table(["Scheme", *header], [[describe(*c), *measure(Grids(*c))] for c in cases])
        print()


if __name__ == "__main__":
    main()
