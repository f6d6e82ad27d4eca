"""Makes the shim's records of what processes do into the effects of a trace."""
