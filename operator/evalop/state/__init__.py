"""A run's progress, the retry policy, and how an attempt ended."""
