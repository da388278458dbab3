"""The small network that tells voices apart. `python -m jiboo_exporter.voices` trains and packs it."""
