"""Starts ranks, and drives runs and sweeps from rank 0."""
