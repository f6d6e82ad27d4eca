"""A throwaway Kubernetes cluster with evalop on it, for the demo and the tests."""
