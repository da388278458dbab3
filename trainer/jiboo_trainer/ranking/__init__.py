"""Which language to transfer from."""
