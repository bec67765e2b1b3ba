"""Restorers: from a damaged image to a better one."""
