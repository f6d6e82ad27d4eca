"""Has models write cases in the workspace format, and variants of them, behind gates that are code."""
