"""A name added to a production's glossary."""

import codecs
from pathlib import Path

from jiboo import textfile
from jiboo.editing.history import Files
from jiboo.glossary import Glossary, GlossaryError, Term, row_for
from jiboo.settings import FILE_NAME, SettingsError, project_settings

NEW_GLOSSARY = "glossary.csv"


def glossary_of(folder: Path) -> Path:
    """The one that a jiboo.toml names for the videos in a folder, or the one that they would get."""
    named = project_settings(folder).glossary
    return folder / NEW_GLOSSARY if named == "none" else Path(named)


def with_term(folder: Path, term: str, reading: str, mandarin: str) -> Files:
    """The new content of the glossary, and of a jiboo.toml that names it if there was none."""
    path = glossary_of(folder)
    text = textfile.read(path, GlossaryError).text if path.exists() else "term,reading,mandarin"
    try:
        new = Term.of(term, reading, mandarin)
        text = f"{text}\n{row_for(text, term, reading, mandarin)}\n"
        known = {each.text: each for each in Glossary.parse(text, path).terms}
    except ValueError as error:
        raise GlossaryError(f"{path}: {error}") from error
    if term not in known or set(new.readings) - set(known[term].readings):
        raise GlossaryError(f"{path}: has no column for readings; add one")
    if mandarin and known[term].mandarin != mandarin:
        raise GlossaryError(f"{path}: has no column for Mandarin; add one")
    # Without the mark, Excel reads a CSV file as Big5.
    files: Files = {path: codecs.BOM_UTF8 + text.encode()}
    if project_settings(folder).glossary == "none":
        project = folder / FILE_NAME
        lines = textfile.read(project, SettingsError).text.splitlines() if project.exists() else []
        kept = [line for line in lines if line.partition("=")[0].strip() != "glossary"]
        files[project] = "\n".join([*kept, f'glossary = "{NEW_GLOSSARY}"', ""]).encode()
    return files
