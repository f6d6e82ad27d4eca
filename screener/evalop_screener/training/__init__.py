"""Trains a screener, after PL-HCL, and measures one."""
