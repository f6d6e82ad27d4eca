"""Has models write cases in the workspace format, and variants of them. Code checks every draft."""
