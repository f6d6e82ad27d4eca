"""Runs as custom resources, and launches as Jobs."""
