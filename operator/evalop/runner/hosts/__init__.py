"""Carries connections to allowed hosts. Only a trial that has such hosts imports these."""
