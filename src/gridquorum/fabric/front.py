"""The process that the user started: it launches a run, follows it, and clears it away."""

import os
import secrets
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from gridquorum.fabric.launcher import UsersLauncher, launch_command
from gridquorum.fabric.post import SocketPost
from gridquorum.fabric.settings import rank_environment
from gridquorum.fabric.world import SHARED, World, launcher_rank, member_command
from gridquorum.runtime import messages as m
from gridquorum.runtime.clock import Clock
from gridquorum.runtime.folder import Network

__all__ = ["Front", "Observer", "join_users_launch"]

Observer = Callable[[m.Notice | m.Progress], None]

_TAG = "GRIDQUORUM_RUN"
_LAUNCHES = 3
_START_SECONDS, _STOP_SECONDS, _LEAVE_SECONDS = 150.0, 2.0, 12.0


class Front:
    """With a `launcher`, this process is rank 0 of the user's own launch."""

    def __init__(self, network: Network, launcher: UsersLauncher | None, observe: Observer) -> None:
        self._post, self._launcher, self._observe = SocketPost(network), launcher, observe
        self.peer = self._post.peer
        self._tag = secrets.token_hex(8)
        self._supervisors: set[m.Peer] = set()
        self._managers: dict[m.Unit, m.Peer] = {}
        self._dead: set[m.Unit] = set()
        self._stop = ""
        self._parent = os.getppid()

    def conduct(self, world: World) -> m.Outcome:
        """Run to the end. On return, no process of the run is left."""
        with self._catching_signals():
            try:
                for _ in range(1 if self._launcher else _LAUNCHES):
                    if outcome := self._launch(world):
                        return outcome
            finally:
                self._post.close(linger=0)
        return _failure("the managers could not start", world)

    def _launch(self, world: World) -> m.Outcome | None:
        """One launch, which has no outcome if it failed before the run began."""
        self._dead.clear()
        self._managers.clear()
        process, outcome = self._start(world), None
        try:
            outcome = self._follow(process, world)
        finally:
            self._clear_away(process, in_order=bool(outcome and outcome.round))
        return outcome

    def _start(self, world: World) -> subprocess.Popen[bytes]:
        if self._launcher:
            environment = rank_environment(self._launcher.spans_hosts) | {_TAG: self._tag}
            # The launcher's connection to this rank may be an inherited descriptor.
            command = member_command(SHARED, *world.arguments())
            return subprocess.Popen(command, env=environment, close_fds=False)
        command, environment = launch_command(world.size, world.command())
        with (world.folder.logs / "launcher.log").open("ab") as log:
            # In a session of its own, Ctrl-C reaches this process alone.
            return subprocess.Popen(
                command,
                env=environment | {_TAG: self._tag},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _follow(self, process: subprocess.Popen[bytes], world: World) -> m.Outcome | None:
        managers, clock = {unit for unit in world.units if unit.role == "manager"}, Clock()
        start_by, stop_by = _START_SECONDS, None
        while True:
            # Rank 0's manager may die and the run go on, but our launcher's end is the run's.
            is_over = managers <= self._dead or (not self._launcher and process.poll() is not None)
            for message in self._post.receive(0.1):
                if isinstance(message, m.Outcome):
                    return message
                self._take(message)
            now = clock.read()
            if self._launcher and os.getppid() != self._parent:
                self._stop = "the launcher has ended"
            if self._stop:
                stop_by = stop_by or now + (_STOP_SECONDS if self._managers else 0)
                if is_over or now >= stop_by:
                    return m.Outcome("stopped", {"error": self._stop})
                for peer in self._managers.values():
                    self._post.send(peer, m.Stop(self._stop))
            elif not self._managers:
                # A rank that dies just after MPI has started holds up no other.
                if self._dead or process.poll() is not None:
                    start_by = min(start_by, now + _STOP_SECONDS)
                if now > start_by:
                    return None
            elif is_over:
                cause = "every manager has died" if managers <= self._dead else "mpiexec has ended"
                return _failure(f"{cause}, and the run with it", world)

    def _take(self, message: m.Message) -> None:
        match message:
            case m.Notice() | m.Progress():
                self._observe(message)
            case m.Hello():
                self._supervisors.add(message.supervisor)
            case m.Ready(unit):
                self._managers[unit] = message.peer
            case m.Exited(unit, _, reason):
                self._dead.add(unit)
                if unit.role == "manager" or not self._managers:
                    self._observe(m.Notice(f"{unit} {reason}"))
            case m.Garbled(sender):
                self._post.send(sender, message)

    def _clear_away(self, process: subprocess.Popen[bytes], in_order: bool) -> None:
        """Ranks get time to finish their journal files, and then none is spared."""
        grace = _LEAVE_SECONDS if in_order else _STOP_SECONDS / 2
        for supervisor in self._supervisors:
            self._post.send(supervisor, m.Kill(grace))
        if self._managers or self._launcher:
            self._wait(process, grace + 1)
        # After SIGKILL a launcher would leave its files in the temporary folder.
        process.terminate()
        self._wait(process, _STOP_SECONDS)
        if not self._launcher:
            self._sweep()
        process.kill()
        process.wait()

    def _wait(self, process: subprocess.Popen[bytes], seconds: float) -> None:
        """Wait for the process to end, and turn away replacements that start too late."""
        until = time.monotonic() + seconds
        while process.poll() is None and time.monotonic() < until:
            for message in self._post.receive(0.005):
                if isinstance(message, m.Hello):
                    self._post.send(message.supervisor, m.Kill())

    def _sweep(self) -> None:
        """Kill what carries this run's tag, even if it has lost its parent."""
        left = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_TAG) == self._tag:
                    process.kill()
                    left.append(process)
        for process in left:
            with suppress(psutil.Error):
                until = time.monotonic() + _STOP_SECONDS
                while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < until:
                    time.sleep(0.005)

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def stop(number: int, frame: object) -> None:
            # MPICH's launcher tells all ranks of a death by SIGUSR1.
            if not (number == signal.SIGUSR1 and self._launcher and self._launcher.is_hydra):
                self._stop = f"the run was stopped by {signal.Signals(number).name}"

        numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1]
        numbers += [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
        is_main = threading.current_thread() is threading.main_thread()
        before: dict[int, Any] = {n: signal.signal(n, stop) for n in numbers if is_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def join_users_launch(launcher: UsersLauncher) -> None:
    """Be a rank of the run that rank 0 describes. On rank 0, tell the others that there is none."""
    command, environment = member_command(SHARED), rank_environment(launcher.spans_hosts)
    if launcher_rank():
        os.execve(command[0], command, environment)
    subprocess.run(command, env=environment, close_fds=False, check=False)


def _failure(error: str, world: World) -> m.Outcome:
    logs = [world.folder.logs / "launcher.log", *sorted(world.folder.logs.glob("manager-*.log"))]
    tails = [
        "\n".join([f"The end of {log}:", *lines[-15:]])
        for log in logs
        if log.exists() and (lines := log.read_text(errors="replace").strip().splitlines())
    ]
    return m.Outcome("failed", {"error": "\n".join([error, *tails])})
