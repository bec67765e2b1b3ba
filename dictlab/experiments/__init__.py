"""The protocols of the thesis and the paper: from settings to named results."""
