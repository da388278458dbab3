"""The large tier: a stock Whisper's encoder, a head that hears Hokkien in it, and Whisper's Mandarin."""
