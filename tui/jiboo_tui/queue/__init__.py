"""The queue: browse to files, subtitle them in the background, and watch the cues come."""
