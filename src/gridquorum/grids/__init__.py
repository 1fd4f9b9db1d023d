"""Schemes, coefficients, hierarchical transforms and the sparse grid. No MPI."""
