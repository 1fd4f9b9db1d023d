"""Built-in solvers, written on the public solver interface alone."""
