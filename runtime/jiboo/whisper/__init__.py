"""Recognisers built on Whisper, which writes text without times: a CTC aligner supplies those."""
