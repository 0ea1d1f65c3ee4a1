"""Users' own functions in the place of a system's operators and equations."""
