"""The large tier: a stock Whisper's encoder, a small head that hears Hokkien in it, and Whisper's Mandarin."""
