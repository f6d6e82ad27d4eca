"""The built-in benchmarks, one package each."""
