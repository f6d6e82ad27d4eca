"""`evalop generate` and `evalop expand`."""
