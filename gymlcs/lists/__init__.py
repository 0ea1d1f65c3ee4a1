"""First-match lists as data: how they are played, searched for and pruned."""
