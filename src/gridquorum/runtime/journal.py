"""Answers on disk, from which a new reducer is fed and a stopped run resumes."""

import os
import shutil
import struct
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from gridquorum.runtime.codec import Codec, Corrupt
from gridquorum.runtime.messages import Piece, TaskId, Value

__all__ = ["Journal", "Record"]

_MAGIC = b"gqjrnl\x00\x01"  # ends in the format's version
_PREFIX = struct.Struct("<8sQ")
_MOST_BUFFERS = 512  # for one writev


class Record(Value, frozen=True):
    """One rank's pieces of an answer, and the time that they took."""

    seconds: float
    pieces: list[Piece]


class Journal:
    """Keeps each record in a file `<task>/<token>.<ranks>.<rank>`. With no folder, keeps nothing.

    A file is whole if its checksums match, so a torn one needs no cleaning up.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._codec: Codec[Record] = Codec(Record)
        self._writer: threading.Thread | None = None
        self.error: OSError | None = None
        """Why a record could not be stored."""

    def find(self, task: TaskId) -> tuple[int, tuple[str, ...]] | None:
        """The token and the files of an answer for which every rank has a file."""
        if not self._folder:
            return None
        answers = defaultdict(list)
        with suppress(OSError):
            for path in self._place(task).iterdir():
                with suppress(ValueError):
                    token, ranks, _ = map(int, path.name.split("."))
                    answers[token, ranks].append(path.name)
        whole = [(t, tuple(sorted(names))) for (t, n), names in answers.items() if len(names) == n]
        return min(whole, default=None)

    def discard(self, task: TaskId) -> None:
        """Remove all of a task's answers."""
        if self._folder:
            shutil.rmtree(self._place(task), ignore_errors=True)

    def load(self, task: TaskId, name: str) -> Record:
        """Read one file, or raise `Corrupt`."""
        try:
            with (self._place(task) / name).open("rb") as file:
                magic, length = _PREFIX.unpack(file.read(_PREFIX.size))
                if magic != _MAGIC or length > os.fstat(file.fileno()).st_size:
                    raise Corrupt
                unpacked = self._codec.unpack(file.read(length), lambda n: np.empty(n, np.uint8))
                if any(file.readinto(body.data) != body.size for body in unpacked.bodies):
                    raise Corrupt
        except (OSError, struct.error) as error:
            raise Corrupt from error
        return unpacked.verify()

    def store(self, task: TaskId, token: int, rank: int, ranks: int, record: Record) -> None:
        """Write a record, in the background if it is large. Its arrays must stay unchanged."""
        if not self._folder:
            return
        self.wait()
        head, bodies = self._codec.pack(record)
        buffers = [memoryview(_PREFIX.pack(_MAGIC, len(head)) + head), *(b.data for b in bodies)]
        path = self._place(task) / f"{token}.{ranks}.{rank}"
        try:
            path.parent.mkdir(exist_ok=True)
            file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        except OSError as error:
            self.error = error
            return
        if not bodies:
            self._write(file, buffers, path)
            return
        # The thread needs the GIL only before and after one system call, so a solver that holds
        # the GIL does not keep the record from the disk.
        self._writer = threading.Thread(target=self._write, args=(file, buffers, path))
        self._writer.start()

    def wait(self) -> None:
        """Return when all records are written."""
        if self._writer:
            self._writer.join()
            self._writer = None

    def _place(self, task: TaskId) -> Path:
        assert self._folder
        return self._folder / "_".join(map(str, task))

    def _write(self, file: int, buffers: list[memoryview], path: Path) -> None:
        try:
            with open(file, "wb", buffering=0):
                while buffers:
                    written = os.writev(file, buffers[:_MOST_BUFFERS])
                    while buffers and written >= buffers[0].nbytes:
                        written -= buffers.pop(0).nbytes
                    if buffers:
                        buffers[0] = buffers[0][written:]
        except OSError as error:
            self.error = error
            with suppress(OSError):
                path.unlink()
