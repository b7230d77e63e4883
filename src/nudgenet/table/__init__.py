"""Files and frames to typed columns to arrays, and back. The only home of format quirks."""
