"""Files and frames to typed columns, and back. The only home of format quirks."""
