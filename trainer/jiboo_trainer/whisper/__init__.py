"""Whisper with or without translation guides (TG-ASR): the models, and how they are trained."""
