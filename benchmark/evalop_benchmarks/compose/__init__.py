"""Reads a Compose file, and a Dockerfile, into a scene."""
