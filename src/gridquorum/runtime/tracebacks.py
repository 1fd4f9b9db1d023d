"""Shows a user's exception without the frames that only lead to the user's code."""

import functools
import traceback
from pathlib import Path

from gridquorum.errors import GridquorumError

__all__ = ["describe", "explain"]

_OWN = (str(Path(__file__).parent.parent), "<frozen importlib", functools.__file__)


def explain(error: Exception) -> str:
    """The message if it names the cause, and otherwise the traceback."""
    is_plain = isinstance(error, OSError | MemoryError | GridquorumError)
    return str(error) if is_plain and str(error) else f"\n{describe(error)}"


def describe(error: BaseException) -> str:
    """The traceback from the first foreign frame on, or all of it if there is none."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return "".join(lines).rstrip()
