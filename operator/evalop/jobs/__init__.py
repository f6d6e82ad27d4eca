"""The prepare and judge Jobs, and what all Jobs share."""
