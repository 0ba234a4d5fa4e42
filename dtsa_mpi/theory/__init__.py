"""What can be known before a run: assumptions, step sizes, expected errors and bounds."""
