"""The operator. Only the `kubernetes` package within it knows of Kubernetes."""
