"""Draws the phone benchmark's starter moments."""
