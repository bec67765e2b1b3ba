"""Speed and quality measurements, run by hand."""
