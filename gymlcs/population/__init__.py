"""The population of a Michigan-style system, compiled: matching, variation and selection."""
