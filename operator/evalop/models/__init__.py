"""The model APIs: how each one's requests are written and its replies read."""
