"""What the manager tells every reducer to do, and what each reports."""

import msgspec

from gridquorum.grids.axes import Level

__all__ = ["Recipe", "Report", "Sample"]


class Sample(msgspec.Struct, frozen=True, array_like=True):
    """A lost grid, and the finer one that is sampled in its place.

    The error of that is measured on the `twin`, a held grid with a neighbour the same steps finer.
    """

    level: Level
    donor: Level
    twin: tuple[Level, Level] | None


class Recipe(msgspec.Struct, frozen=True, array_like=True):
    """`sources` names, for each level whose difference is wanted, the one that is measured."""

    formula: dict[Level, int]
    samples: list[Sample]
    lost: list[Level]
    sources: dict[Level, Level]


class Report(msgspec.Struct, frozen=True, array_like=True):
    """A reducer's terms of the norms, and the largest value that it has seen."""

    differences: dict[Level, float]
    sampling_errors: list[float]
    scale: float
