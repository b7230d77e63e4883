"""Synthetic tables and lessons."""
