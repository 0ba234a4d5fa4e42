"""Readers of users' files: matrices, tables and pose graphs."""
