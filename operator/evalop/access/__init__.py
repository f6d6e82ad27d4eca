"""How Jobs and the CLI reach the gateway, and what each may do there."""
