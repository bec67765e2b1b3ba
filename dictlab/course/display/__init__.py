"""Panels, still figures and explorers: all that a lesson shows."""
