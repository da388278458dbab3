"""`jiboo adapt`: from a subtitled archive to a pack that knows its voices and its names."""
