"""Where a client's runs are carried out and stored: a cluster, or this machine."""
