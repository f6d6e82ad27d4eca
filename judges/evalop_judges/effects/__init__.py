"""Judges by what the agent's processes did."""
