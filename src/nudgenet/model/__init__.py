"""A trained model: prediction, metrics and its file. It knows nothing of how it was trained."""
