"""Corpora, models and training. Needs the `train` extra."""
