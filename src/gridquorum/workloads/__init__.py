"""What the runtime can run."""
