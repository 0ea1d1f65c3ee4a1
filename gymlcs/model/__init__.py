"""The one model of rules: tests, actions and mixing, as text, JSON and a lowered form.

Learners keep faster structures of their own, and this is the oracle for each of them.
"""
