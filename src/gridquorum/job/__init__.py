"""The job file, and what a user's solver sees."""
