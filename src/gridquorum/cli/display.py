"""Shows a run on standard error: faults as they happen, and on a terminal a progress bar."""

import re
import sys
from types import TracebackType

from gridquorum.runtime.messages import Notice, Progress

__all__ = ["Display"]


class Display:
    """An observer of a run. Each traceback is shown once, however many ranks and grids meet it."""

    def __init__(self) -> None:
        self._shown: set[object] = set()
        self._bar = _Bar() if sys.stderr.isatty() else None

    def __enter__(self) -> "Display":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, frames: TracebackType | None
    ) -> None:
        if self._bar:
            self._bar.progress.stop()

    def __call__(self, event: Notice | Progress) -> None:
        if isinstance(event, Progress):
            if self._bar:
                self._bar.update(event)
            return
        # The message may name the grid, but the places in the code are the same.
        places = tuple(re.findall(r'^ *File ".*', event.detail, re.MULTILINE)) or event.detail
        is_new = event.detail and places not in self._shown
        self._shown.add(places)
        self._print(f"{event.text}:\n{event.detail}" if is_new else event.text)

    def _print(self, text: str) -> None:
        if self._bar:
            self._bar.progress.console.out(text, highlight=False)
        else:
            print(text, file=sys.stderr, flush=True)


class _Bar:
    def __init__(self) -> None:
        from rich import console, progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
        self.progress = progress.Progress(
            *columns,
            progress.TextColumn("{task.description}"),
            console=console.Console(stderr=True),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self.progress.add_task("")

    def update(self, event: Progress) -> None:
        left = f"about {event.seconds_left:.0f} s left" if (event.seconds_left or 0) > 1 else ""
        self.progress.update(
            self._task, completed=event.answered, total=event.needed, description=left
        )
        self.progress.start()
