"""Measuring packs on a corpus. Needs neither torch nor the `train` extra."""
