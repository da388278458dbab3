import json
import shutil

import numpy as np
import pytest

from jiboo.cli import main

GLOTTOCODES = {"div": "dhiv1236", "hin": "hind1269", "tam": "tami1289", "fin": "finn1318"}
# Made up. A dot is not known.
SYNTAX = {
    "div": "1111111111000000000011..",
    "hin": "111111111000000000001111",
    "tam": "111110000011111000000011",
    "fin": "1111....................",
}
INVENTORIES = [
    ("div", "abcdefghijklmnopqrst"),
    ("hin", "abcdefghijklmnopqrst"),
    ("hin", "abcdefghijuvwxyzɑɓçɗ"),
    ("tam", "abcdeuvwxy"),
]


@pytest.fixture(scope="session")
def typology(tmp_path_factory):
    """Small databases, with the names and the layout of the published ones."""
    folder = tmp_path_factory.mktemp("typology")
    values = np.full((len(SYNTAX), 25, 3), -1, np.float32)
    for at, states in enumerate(SYNTAX.values()):
        values[at, :24, at % 2] = [".01".index(state) - 1 for state in states]
    values[:, :, 2] = values[:, 24] = 1  # another source, and a feature that is not syntax
    names = [*(f"S_{at}" for at in range(24)), "P_VOICE"]
    sources = ["WALS", "SSWL", "PHOIBLE_RA"]
    np.savez(folder / "features.npz", feats=names, data=values, sources=sources, langs=list(SYNTAX))
    codes = "".join(f"{iso},{glottocode}\n" for iso, glottocode in GLOTTOCODES.items())
    (folder / "uriel_glottocode_map.csv").write_text(f"iso_code,glottocode\n{codes}")
    rows = [
        f'{number},"{GLOTTOCODES[iso]}","{iso}","{phoneme}",{kind}\n'
        for number, (iso, phonemes) in enumerate(INVENTORIES)
        for phoneme, kind in [*((each, "consonant") for each in phonemes), (f"˥{number}", "tone")]
    ]
    header = "InventoryID,Glottocode,ISO6393,Phoneme,SegmentClass\n"
    (folder / "phoible.csv").write_text(header + "".join(rows), "utf-8")
    return folder


@pytest.fixture(scope="session")
def speech(data, tmp_path_factory):
    """Two real clips in each of four languages, in folders with no tables."""
    folder = tmp_path_factory.mktemp("speech")
    for code in ("dv", "hi", "ta", "fi"):
        (folder / code).mkdir()
        for name in ("010.opus", "060.opus"):
            shutil.copyfile(data / "languages" / code / name, folder / code / name)
    return folder


@pytest.fixture(scope="session")
def identifier(tiny_whisper, tmp_path_factory):
    """A random Whisper with five language tokens."""
    folder = shutil.copytree(tiny_whisper, tmp_path_factory.mktemp("identifier") / "whisper")
    settings = {"lang_to_id": {f"<|{code}|>": at for at, code in enumerate(["si", "hi", "ta", "zh", "jw"])}}
    (folder / "generation_config.json").write_text(json.dumps({**settings, "decoder_start_token_id": 256}))
    return str(folder)


@pytest.fixture
def rank(capsys):
    """The command's JSON. It uses no model but those that are named."""

    def run(*words):
        quiet = ["--encoder", "none", "--identifier", "none", "--report", "none", "--json"]
        status = main(["rank", *quiet, *map(str, words)])
        said = capsys.readouterr()
        assert status == 0, said.err
        return json.loads(said.out)

    return run
