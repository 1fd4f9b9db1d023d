"""Gives a whole result its name, and never takes the name from another file unasked."""

from contextlib import suppress
from pathlib import Path

from gridquorum.errors import InputError

__all__ = ["is_result_of", "publish"]


def publish(draft: Path, output: Path, run: str, overwrite: bool) -> None:
    """Move `draft` to `output`. Without `overwrite`, only a result of the same `run` gives way."""
    # A link, unlike a rename, fails if the name is taken. Some file systems have no links.
    with suppress(OSError):
        output.hardlink_to(draft)
        draft.unlink()
        return
    if output.exists() and not overwrite and not is_result_of(output, run):
        raise FileExistsError(f"{output} has appeared since the run began, and is left alone")
    draft.replace(output)


def is_result_of(path: Path, run: str) -> bool:
    """Whether the file was written by this run, or by the one that it resumes."""
    from gridquorum.results.file import read_header

    with suppress(InputError):
        return read_header(path).run == run
    return False
