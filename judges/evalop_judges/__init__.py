"""What benchmarks judge with."""
