"""The recogniser for any language that is spelt: a CTC model over letters, and an optional n-gram model."""
