"""ELAN and Praat files: read as tiers, shown as cues, and written back with only the corrections."""

SUFFIXES = (".eaf", ".textgrid")
ARCHIVE = "archive"  # in a document: the ELAN or Praat file that its cues come from, whole
RECORD = "record"  # in a document: its cues are stretches of speech, and keep to no house style
