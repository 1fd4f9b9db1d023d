"""Starts, connects and kills the processes of a run."""
