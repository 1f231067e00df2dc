"""Runs the real binary, for the end-to-end tests and the benchmarks."""
