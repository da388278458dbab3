"""The terminal application. It stands on the runtime's API, and has no pipeline logic of its own."""
