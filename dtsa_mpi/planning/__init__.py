"""Rank 0's work before the first step: checks the experiment and cuts it into shares."""
