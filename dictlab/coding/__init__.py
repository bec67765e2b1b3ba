"""Coders: from a dictionary and signals to codes."""
