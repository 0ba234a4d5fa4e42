"""Rank 0's view of a run. It only watches: nothing that it knows reaches an agent."""
