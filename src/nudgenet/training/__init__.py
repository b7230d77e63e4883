"""A table in, a trained model out."""
