"""Turns kernels, written in Python, into machine code that a rank loads without Numba."""
