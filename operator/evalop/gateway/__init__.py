"""The one door from Jobs and the CLI to the store and to models, and the only holder of model keys."""
