"""Printers of the lowered form: a policy as source code that needs nothing else."""
