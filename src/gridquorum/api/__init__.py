"""Puts a workload, a fabric and the runtime together."""
