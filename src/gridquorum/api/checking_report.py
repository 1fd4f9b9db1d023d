"""What a check has found."""

from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass
from typing import Any

from gridquorum.grids.axes import Axes, Level
from gridquorum.runtime.messages import Notice
from gridquorum.workloads.combination.storage import shape_advice

__all__ = ["CheckReport", "Fault", "read_ending"]


@dataclass(frozen=True)
class Fault:
    """`test` is one of runs, shape, deterministic, stable, axes, points and converges."""

    test: str
    message: str


@dataclass(frozen=True)
class CheckReport:
    """`order` has the observed order of each axis, or None where it cannot be told."""

    faults: list[Fault]
    warnings: list[str]
    order: list[float | None]
    grids: list[Level]
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether no fault was found."""
        return not self.faults

    def __bool__(self) -> bool:
        return self.passed

    @property
    def summary(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        summary = {"status": "passed" if self.passed else "failed", **asdict(self)}
        summary["grids"] = list(map(list, self.grids))
        return summary | ({"error": self.faults[0].message} if self.faults else {})


def read_ending(
    summary: dict[str, Any], notices: Sequence[Notice], axes: Axes, own: Set[Level]
) -> tuple[list[Fault], list[str]]:
    """The faults and the warnings of a trial, of whose grids the job has only its `own`."""
    if summary["status"] == "failed":
        text = "\n".join(filter(None, [summary["error"], summary.get("solver_error")]))
        return [_failure(text, axes)], []
    faults, warnings = [], []
    lost = list(map(tuple, summary["lost"]))
    if failed := [level for level in lost if level in own]:
        others = ", ".join(map(str, failed[1:]))
        text = _story(failed[0], notices) + (f"\nIt also failed on {others}." if others else "")
        faults.append(_failure(text, axes))
    if foreign := [level for level in lost if level not in own]:
        listed = ", ".join(map(str, foreign))
        warnings.append(f"the solver failed on {listed}, which the job itself does not solve")
    for remark in summary["remarks"]:
        if remark["is_fault"]:
            faults.append(Fault(remark["test"], remark["text"]))
        else:
            warnings.append(remark["text"])
    return faults, warnings


def _story(level: Level, notices: Sequence[Notice]) -> str:
    """What the run said when the grid was lost."""
    about = (n for n in notices if n.text.startswith(f"grid {level} ") and "unlike" not in n.text)
    notice = next(about, Notice(f"grid {level} failed"))
    return f"{notice.text}:\n{notice.detail}" if notice.detail else notice.text


def _failure(text: str, axes: Axes) -> Fault:
    # A traceback is the solver's own, whatever it says of shapes.
    if "Traceback" in text or not any(word in text for word in (" shape", "blocks", "not make")):
        return Fault("runs", text)
    advice = shape_advice(text, axes)
    return Fault("shape", f"{text}\n{advice}" if advice not in text else text)
