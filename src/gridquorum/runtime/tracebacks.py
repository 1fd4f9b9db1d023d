"""Shows a user's exception without the frames that only lead to the user's code."""

import traceback
from pathlib import Path

__all__ = ["describe"]

_OWN = (str(Path(__file__).parent.parent), "<frozen importlib")


def describe(error: BaseException) -> str:
    """The traceback from the first foreign frame on, or all of it if there is none."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return "".join(lines).rstrip()
