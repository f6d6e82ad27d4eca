"""Writes the chart's Grafana dashboards. `make dashboards` runs it."""
