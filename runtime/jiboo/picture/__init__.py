"""What is read from the picture: burned-in subtitles (`burned_in`) and shot changes (`shots`)."""
