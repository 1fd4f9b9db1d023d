"""The manager, worker and reducer roles. Nothing here knows a grid or calls MPI."""
