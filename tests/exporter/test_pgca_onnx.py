import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models
from transformers import WhisperConfig, WhisperForConditionalGeneration

from jiboo import features
from jiboo.ctc.emissions import frames_for
from jiboo.devices import CPU
from jiboo.errors import PackError
from jiboo.pack import MANIFEST, Pack
from jiboo.pgca.networks import Networks, Settings
from jiboo.pgca.writer import PgcaWriter, Steps
from jiboo.recogniser import GuideCue, Span
from jiboo.recognisers import open_recogniser
from jiboo_exporter import pgca_onnx
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.whisper.model import END, Transcriber
from jiboo_trainer.whisper.pgca import Guide, Guides

GUIDE = "他們想睡 ok"
SOUND = np.random.default_rng(0).normal(0, 0.1, 9000).astype(np.float32)
TOKENS = [40, 41, 3, 9, 4, 30, 9]


class Exported(NamedTuple):
    model: Transcriber
    stage: Path
    pack: Pack
    networks: Networks
    writer: PgcaWriter
    tolerance: float  # as a share of the logits' spread


def make_stage(folder, guides, layers, padded=False, squeezed=False):
    torch.manual_seed(0)
    names = "𪜶愛睏就去阮欲食飯今仔日真好毋過這馬厝abcdefghijklmnopqrst"
    tokenizer = Tokenizer(models.BPE({name: at for at, name in enumerate(names)}, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens([END, "<|startoftranscript|>", "<|notimestamps|>"])
    each = {"attention_heads": 2, "ffn_dim": 64}
    sizes = {f"{half}_{size}": each[size] for half in ("encoder", "decoder") for size in each}
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 39)
    config = WhisperConfig(
        vocab_size=42, d_model=32, encoder_layers=1, decoder_layers=layers, init_std=0.2, **sizes, **ids
    )
    model = Transcriber(
        WhisperForConditionalGeneration(config), tokenizer, [40, 41], padded, 10_000, squeezed
    )
    model.add_pgca(guides)
    for number, block in enumerate(model.blocks):
        block.gate.data = torch.linspace(-1, 2, len(block.gate)) + number
    model.save(folder)
    return model.eval().requires_grad_(False)


def export(folder, precision, tolerance, *built, **hearing):
    model = make_stage(folder / "stage", *built, **hearing)
    (folder / "pack").mkdir()
    pack = Pack(folder / "pack", "test", "nan", pgca_onnx.write(folder / "stage", folder / "pack", precision))
    (pack.folder / MANIFEST).write_text(pack.manifest(), "utf-8")
    networks = Networks.open(pack := Pack.open(pack.folder), CPU)
    return Exported(model, folder / "stage", pack, networks, PgcaWriter(pack, networks), tolerance)


@pytest.fixture(scope="module")
def published(tmp_path_factory, tiny_bert, tiny_translator):
    guides = Guides(("zh", "es"), tiny_bert, 1, 32, translator=tiny_translator("m2m100"))
    return export(tmp_path_factory.mktemp("pgca"), "int8", 0.1, guides, 2, squeezed=True)


@pytest.fixture(scope="module")
def ablated(tmp_path_factory, tiny_bert, tiny_translator):
    """Every ablation at once, and a language that no translator knows."""
    ablations = {"gated": False, "sequential": True, "shared": True}
    guides = Guides(("hak", "zh"), tiny_bert, 1, 32, translator=tiny_translator("nllb"), **ablations)
    return export(tmp_path_factory.mktemp("pgca"), "fp16", 0.02, guides, 1, padded=True)


@pytest.fixture(params=["published", "ablated"])
def exported(request):
    return request.getfixturevalue(request.param)


def uncached(model, samples, guides, tokens):
    """The checkpoint on all the tokens at once. Its guides are padded, as they are in training."""
    frames = 3000 if model.padded else frames_for(len(samples))
    mel = torch.from_numpy(features.log_mel(features.spectrum(features.windows(samples, frames)), 80))
    embeddings = Embeddings(model.guides.bert, model.guides.bert_layers)
    padded = (embeddings.batch([text, "我" * 62]) for text in guides.values())
    memory = model.remember(model.encode(mel[None]), [Guide(states[:1], mask[:1]) for states, mask in padded])
    return model.step(torch.tensor([tokens]), memory)


def cached(exported, networks, samples, guides):
    memory = PgcaWriter(exported.pack, networks).remember(samples, guides)
    steps = Steps(Settings.of(exported.pack), networks, memory)
    parts = [TOKENS[:2], *([token] for token in TOKENS[2:])]
    return np.concatenate([steps(np.array([part]), np.array([0])) for part in parts])


@pytest.mark.parametrize(("length", "guide"), [(9000, GUIDE), (9000, ""), (1, "你")])
def test_cached_steps_agree_with_the_uncached_checkpoint(exported, length, guide):
    samples, guides = SOUND[:length], exported.writer.guides(guide)
    expected = uncached(exported.model, samples, guides, TOKENS).logits[0, 1:].numpy()
    checkpoint = pgca_onnx.checkpoint_networks(exported.stage)
    np.testing.assert_allclose(cached(exported, checkpoint, samples, guides), expected, atol=5e-3)
    error = cached(exported, exported.networks, samples, guides) - expected
    assert error.std() < exported.tolerance * expected.std()


def test_the_guide_matters_more_than_the_rounding(exported):
    guided, unguided = (
        cached(exported, exported.networks, SOUND, exported.writer.guides(g)) for g in (GUIDE, "")
    )
    assert (guided - unguided).std() > exported.tolerance * guided.std()


def test_a_beams_rows_keep_their_own_pasts(ablated):
    guides = ablated.writer.guides(GUIDE)
    steps = Steps(Settings.of(ablated.pack), ablated.networks, ablated.writer.remember(SOUND, guides))
    steps(np.array([[40, 41]]), np.array([0]))
    steps(np.array([[3], [4]]), np.array([0, 0]))
    logits = steps(np.array([[5], [6], [7]]), np.array([1, 0, 1]))
    for row, tokens in zip(logits, ([4, 5], [3, 6], [4, 7]), strict=True):
        expected = uncached(ablated.model, SOUND, guides, [40, 41, *tokens]).logits[0, -1]
        np.testing.assert_allclose(row, expected, atol=0.05)


def test_guides_come_from_the_packs_translator(published, ablated):
    guides = published.writer.guides(" 想睡\n就去睡")
    assert guides["zh"] == "想睡 就去睡"
    assert guides["es"]
    assert published.writer.guides(" \n") == {"zh": "", "es": ""}
    assert ablated.writer.guides("你好") == {"hak": "", "zh": "你好"}
    assert "guide_translator" not in ablated.pack.components


def test_a_language_without_a_translator_is_reported(tiny_bert, tmp_path, capsys):
    assert not pgca_onnx.translators(Guides(("zh", "hak"), tiny_bert, 1, 32, translator=""), tmp_path)
    assert "no translator for hak" in capsys.readouterr().err


def test_an_over_long_guide_is_read_as_far_as_there_is_room(ablated):
    assert ablated.writer.write(SOUND, "我想" * 500_000) == ablated.writer.write(SOUND, "我想" * 31)


def test_threads_write_what_one_does(published):
    jobs = list(product((SOUND, SOUND[:4000]), (GUIDE, "", "我想" * 500)))
    with ThreadPoolExecutor(3) as pool:
        written = list(pool.map(published.writer.write, *zip(*jobs, strict=True)))
    assert written == [published.writer.write(*job) for job in jobs]
    assert len({writing.text for writing in written}) > 2


def test_an_explanation_is_the_checkpoints_attention_weighted_by_its_gates(published):
    model, writer = (
        published.model,
        PgcaWriter(published.pack, pgca_onnx.checkpoint_networks(published.stage)),
    )
    told = writer.explain(SOUND, "想睡𪜶 ok")
    assert "".join(told.characters) == told.text == writer.write(SOUND, "想睡𪜶 ok").text != ""
    assert told.tokens["zh"] == ["想", "睡", "𪜶", "ok"]
    gates = torch.stack([block.gates() for block in model.blocks])
    assert list(told.gates) == ["zh", "es", "feed-forward"]
    np.testing.assert_allclose(list(told.gates.values()), gates.T, atol=1e-5)

    tokens = model.prompt + model.tokenizer.encode(told.text).ids
    layers = uncached(model, SOUND, writer.guides("想睡𪜶 ok"), tokens).guide_weights
    shares = gates[:, 0].abs() / gates[:, 0].abs().sum()
    mean = sum(share * layer[0][0].mean(0)[1:-1] for share, layer in zip(shares, layers, strict=True))
    expected = torch.cat([mean[:, 1:4], mean[:, 4:6].sum(1, keepdim=True)], 1)
    np.testing.assert_allclose(told.weights["zh"], expected, atol=2e-3)
    assert not published.writer.explain(SOUND, "").weights


def test_a_pack_subtitles_and_explains_real_speech(published, sentences, tmp_path):
    starter, (samples, [row, *_]) = Pack.open(), sentences
    for folder in (starter.folder, published.pack.folder):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    components = starter.components | {"aligner": starter.component("recogniser")} | published.pack.components
    recogniser = open_recogniser(Pack(tmp_path, "test", "nan", components))
    span = Span(1000, samples[16_000 : 16 * row["end_ms"] + 8000])
    guide = [GuideCue(row["start_ms"], row["end_ms"], "想睡"), GuideCue(90_000, 91_000, "你好")]
    for hypothesis in recogniser.recognise([span, span], [guide, []]):
        assert span.start_ms <= hypothesis.words[0].start_ms < hypothesis.words[-1].end_ms <= span.end_ms
    assert recogniser.explain(span, guide).tokens["zh"] == ["想", "睡"]


def test_a_pack_lists_all_its_files_and_holds_no_code_or_paths(published):
    folder = published.pack.folder
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.relative_to(folder).as_posix() for path in files} == {MANIFEST, *published.pack.checksums}
    assert {path.suffix for path in files} == {".onnx", ".json", ".bin", ".model"}
    for private in (folder.parents[1].name, "site-packages", "jiboo_trainer"):
        assert not [path for path in files if private.encode() in path.read_bytes()]


def test_settings_from_a_newer_release_are_refused(published):
    component = published.pack.component("recogniser")
    newer = replace(component, settings=component.settings | {"speakers": 2})
    with pytest.raises(PackError, match="upgrade Jiboo"):
        Networks.open(replace(published.pack, components={"recogniser": newer}), CPU)
