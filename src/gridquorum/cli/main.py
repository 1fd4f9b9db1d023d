"""The `gridquorum` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

__all__ = ["main"]


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"gridquorum {version('gridquorum')}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    options = _parser().parse_args(arguments)
    try:
        code: int = importlib.import_module(f"gridquorum.cli.{options.command}").main(options)
    except KeyboardInterrupt:
        print("gridquorum: stopped by SIGINT", file=sys.stderr)
        return os.EX_TEMPFAIL
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gridquorum",
        description="Fault-tolerant sparse grid solves and coded MapReduce on MPI.",
        epilog="Exit codes: 0 a result within the error budget, 1 failed, 2 bad input, "
        "75 stopped and resumable.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run a job file", description="Run a job file.")
    run.add_argument("job", type=Path, metavar="JOB.toml")
    about = "try a job's solver and settings on a few small grids"
    check = commands.add_parser("check", help=about, description=about)
    check.add_argument("job", type=Path, metavar="JOB.toml")
    check.add_argument("--json", action="store_true", help="print the report as one JSON object")
    about = "solve the paper's problem, with one cohort really killed"
    demo = commands.add_parser("demo", help=about, description=about)
    for command in (run, demo):
        add = command.add_argument
        add("--out", type=Path, metavar="FILE", help="the result file (default: result.h5)")
        add("--overwrite", action="store_true", help="replace the result, and start anew")
        add("--json", action="store_true", help="print the summary as one JSON object")
    run.add_argument("--mode", type=str.lower, choices=["auto", "spawn", "static"])
    run.add_argument("--resume", action="store_true", help="use the answers that are stored")
    run.add_argument(
        "--inject",
        action="append",
        default=[],
        metavar="SPEC",
        help="cause a real fault, such as kill:worker:task=5x5 or stop:reducer:at=2s",
    )
    return parser
