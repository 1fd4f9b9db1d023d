"""Runs an unmodified program once for each grid, and reads what it has written."""

from gridquorum.solvers.command.program import Program

__all__ = ["Program"]
