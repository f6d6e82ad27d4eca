"""The commands that this benchmark adds to `evalop`. Each imports what is heavy only when it runs."""
