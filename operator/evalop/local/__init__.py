"""Runs a manifest on one machine: Jobs are processes, and sandboxes are containers of podman or Docker."""
