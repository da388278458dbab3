"""CTC models that spell any language, and the self-supervised pre-training of their encoders."""
