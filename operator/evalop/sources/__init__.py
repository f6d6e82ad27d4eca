"""Fetches a run's cases from where they are kept."""
