"""Typed columns to the engine's arrays."""
