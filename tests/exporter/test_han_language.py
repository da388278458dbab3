"""A made-up Hakka, none of whose syllables is Tâi-lô, through `train`, `export` and `subtitle`."""

from pathlib import Path

import numpy as np

from jiboo.cli import main
from jiboo.ctc.emissions import FRAMES_PER_STEP, AcousticModel, Emissions
from jiboo.document import Document
from jiboo.hokkien import TONES, UNITS
from jiboo_trainer import ctc_lesson

FILES = {
    "hak.toml": 'code = "hak"\nname = "Hakka"\n[syllables]\ninitials = "f v d=t z=ts zh=ts s m"\n'
    'finals = "ii iid=it eu ag"\ntones = "ˊ ˇ ˋ"',
    "lexicon.tsv": "text\troman\n食飯\tsiid-feuˇ\n麼个\tmagˋ-dii\n走\tzeuˋ\n晝\tzheu\n胡\tvuˇ",
    "speech.tsv": "audio\ttext\troman\n0.wav\t食飯\tsiid-feuˇ\n1.wav\t走\t",
    "dev.tsv": "audio\ttext\n2.wav\t食飯",
}
RECIPE = """
version = 1
name = "hakka"
language = "hak.toml"
dev = "dev.tsv"
speech = [{{ name = "talk", files = "speech.tsv" }}]
text = [{{ files = "lexicon.tsv", dictionary = true, running = false }}]

[[stage]]
name = "hakka"
base = '{base}'
shares = {{ talk = 1 }}
steps = 2
batch_seconds = 4
learning_rate = 1e-3
evaluations = 1
"""


def test_a_lexicon_and_a_profile_are_enough(
    tiny_encoder, sentences, write_media, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for name, text in (FILES | {"hakka.toml": RECIPE.format(base=tiny_encoder("whisper", 1))}).items():
        Path(name).write_text(text, "utf-8")
    for at in range(3):
        write_media(Path(f"{at}.wav"), sentences[0][16 * sentences[1][at]["start_ms"] :][:16_000])
    taught, splicer = [], ctc_lesson.Splicer

    def spy(bank, sets, *rest):
        taught.extend(sound for clip in sets[0].clips for sound in clip.sounds)
        return splicer(bank, sets, *rest)

    monkeypatch.setattr(ctc_lesson, "Splicer", spy)
    assert main(["train", "hakka.toml", "--data", "."]) == 0
    assert "leaving out 1 of 5 rows without one syllable of hak.toml" in "".join(capsys.readouterr())
    assert main(["export", "runs/hakka", "pack"]) == 0
    assert "Hakka" in (card := Path("pack/README.md").read_text("utf-8")) and "Hokkien" not in card

    listen = AcousticModel.listen

    def as_taught(model, samples):
        """Two steps teach nothing, so the model is made to hear its own labels."""
        steps = len(listen(model, samples).units)
        units, tones = np.zeros(steps, int), np.zeros(steps, int)
        for at, sound in enumerate(taught, 2):
            units[[4 * at, 4 * at + 1]], tones[4 * at + 1] = sound[:2], sound.tones[0]
        scores = (20 * np.eye(n, dtype="f4")[best] - 20 for n, best in ((UNITS, units), (TONES, tones)))
        return Emissions(*scores, np.ones(steps * FRAMES_PER_STEP, "f4"))

    monkeypatch.setattr(AcousticModel, "listen", as_taught)
    assert main(["subtitle", "2.wav", "--model", "pack", "--lines", "text,roman"]) == 0
    assert "食飯走\nSiid-feuˇ zeuˋ\n" in Path("2.hak.srt").read_text("utf-8-sig")
    assert Document.open(Path("2.jiboo.json")).languages.translation is None
