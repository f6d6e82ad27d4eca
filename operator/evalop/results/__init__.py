"""Reads stored runs back, finished or not."""
