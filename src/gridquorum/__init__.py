"""A job is done when enough tasks have answered."""
