"""The speech cache: what recurs, such as an opening or an advertisement, is recognised once."""
