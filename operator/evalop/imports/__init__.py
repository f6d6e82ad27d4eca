"""Makes a stored run of other tools' transcripts."""
