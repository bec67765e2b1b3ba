"""Learners: from signals to a dictionary and codes."""
