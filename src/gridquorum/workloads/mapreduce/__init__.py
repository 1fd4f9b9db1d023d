"""Coded MapReduce: a node maps its files, and the first to finish shuffle and reduce."""
