"""What a pack learns from an archive that has only Mandarin subtitles."""
