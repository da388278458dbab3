"""Live subtitles: choose a source, and watch its captions."""
