"""Follows data through a skill's code, from where it comes to where it goes. Nothing is run."""
