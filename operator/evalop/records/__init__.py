"""The formats of everything that is stored. Each record carries the version of its format."""
