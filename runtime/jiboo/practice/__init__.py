"""Pronunciation practice. A `Tutor` marks attempts at a sentence, and a `Summary` finds habits in them."""
