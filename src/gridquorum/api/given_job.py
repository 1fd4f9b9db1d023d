"""A job as callers give it: a `Job`, or the path of a job file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gridquorum.errors import InputError
from gridquorum.job.job import Job

__all__ = ["as_job", "naming_file"]


def as_job(job: Job | str | os.PathLike[str]) -> Job:
    """The job itself, or the one in the file."""
    if not isinstance(job, Job | str | os.PathLike):
        raise InputError(f"the job is a {type(job).__name__}: give a path, or gq.Job(**tables)")
    return job if isinstance(job, Job) else Job.from_file(job)


@contextmanager
def naming_file(job: Job | str | os.PathLike[str]) -> Iterator[None]:
    """Put the job's path, if it was given by one, before an `InputError`'s text."""
    try:
        yield
    except InputError as error:
        raise error if isinstance(job, Job) else InputError(f"{job}: {error}") from None
