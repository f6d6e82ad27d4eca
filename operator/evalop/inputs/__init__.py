"""Reads what users bring: manifests, documents, tables, archives and folders."""
