"""What the operator and the gateway, the two long-running programs, share."""
