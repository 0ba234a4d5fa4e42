"""How iterates travel between agents, and what an agent does with those it receives."""
