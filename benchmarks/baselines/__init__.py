"""What people would run instead. Each prints its seconds a step."""
