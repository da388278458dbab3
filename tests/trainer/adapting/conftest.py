from small_texts import small_starter  # noqa: F401
