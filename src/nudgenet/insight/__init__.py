"""The arithmetic behind a model's numbers: a `Model` in, plain records or HTML out."""
