"""Training a small Demucs to take music and noise from speech."""
