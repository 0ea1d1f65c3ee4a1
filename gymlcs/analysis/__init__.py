"""Pictures and films of what an agent has learned."""
