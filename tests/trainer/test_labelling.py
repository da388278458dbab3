from jiboo.ctc.emissions import AcousticModel
from jiboo.hokkien import pronounce
from jiboo.pack import Pack
from jiboo_trainer.labelling import phrases
from jiboo_trainer.recipe import find_recipe, read_recipe
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.sound_bank import SoundBank
from jiboo_trainer.tables import read_tables
from jiboo_trainer.text_models import open_decoder


def test_a_good_teachers_labels_are_mostly_what_was_said(data):
    pack, rows = Pack.open(), read_tables(data, "sentences/dev.tsv", "audio", "roman")[:20]
    model, decoder = (
        AcousticModel(pack.path("recogniser")),
        open_decoder(read_recipe(find_recipe("starter")), pack.folder),
    )
    bank = SoundBank([Utterance(data / row["audio"]) for row in rows])
    right = total = 0
    for row, clip in zip(rows, bank.clips.values(), strict=True):
        cut = list(phrases(clip, model.listen(bank.audio(clip)), decoder))
        assert all(clip.start < phrase.start < phrase.end < clip.end for phrase in cut)
        heard = [sound[:2] for phrase in cut for sound in phrase.sounds or ()]
        said = [sound[:2] for sound in pronounce(row["roman"])]
        right, total = right + sum(sound in said for sound in heard), total + len(heard)
    assert total >= 15 and right / total > 0.8
