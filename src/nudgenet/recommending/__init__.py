"""Histories in, a `Recommender` out. Begin with `train`, then `recommender`."""
