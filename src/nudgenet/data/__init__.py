"""A dataset, in memory or in parts, and its splits."""
