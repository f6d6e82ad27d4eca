"""The Kubernetes resources, as pydantic models. `crds/` is generated from them."""
