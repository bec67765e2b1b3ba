"""What the lessons need besides the algorithms."""
