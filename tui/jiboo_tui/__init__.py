"""The source root reserved for the terminal application."""
