"""Benchmarks, and checks too slow or too demanding for the tests. docs/speed.md says how to run them."""
