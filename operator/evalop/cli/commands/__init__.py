"""Each command's flags and printing. The work is done by `evalop.client`."""
