import csv
import os
import shutil
import subprocess
from fractions import Fraction
from itertools import islice
from operator import itemgetter
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import settings

# Importing jiboo here also turns off ONNX Runtime's telemetry before any test module can import that.
import jiboo
from jiboo.cue import Cue
from jiboo.media import Media
from jiboo.pack import MANIFEST, Pack
from jiboo.timecode import timestamp

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session", autouse=True)
def _away_from_home(tmp_path_factory):
    """No test reads or writes the packs and caches of whoever runs it, or uses their GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JIBOO_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("JIBOO_CACHE_MB", "0")  # or one test would recall what another had heard
        patch.setenv("CUDA_VISIBLE_DEVICES", "-1")
        yield


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """An empty store of the test's own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("JIBOO_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real speech, which is not ours to put in the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing("needs the recordings in ../shared/data (see CONTRIBUTING.md)")
    return folder


@pytest.fixture(scope="session")
def write_media():
    """Write `samples` (a row for each channel) to a file. `retime` maps each packet's time, or drops it."""

    def write(path, samples, codec="pcm_s16le", layout="mono", rate=16_000, picture_s=0, **how):
        retime = how.get("retime", lambda seconds: seconds)
        frame_rate, offset_s = how.get("frame_rate", Fraction(25)), how.get("offset_s", 0)
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(f"file:{path}", "w", options=how.get("options")) as container:
            container.metadata.update(how.get("metadata", {}))
            packets = []
            if picture_s:
                picture = container.add_stream("mpeg2video" if path.suffix == ".ts" else "mpeg4", frame_rate)
                picture.codec_context.width = picture.codec_context.height = 32
            if samples is not None:
                sound = container.add_stream(codec, rate, layout=layout)
                if codec == "aac":
                    sound.codec_context.options = {
                        "aac_coder": "fast"
                    }  # the default can loop for ever in PyAV 19
                rows = np.atleast_2d(samples).astype(np.float32)
                for at in range(0, rows.shape[1], 1024):
                    packed = np.ascontiguousarray(rows[:, at : at + 1024].T).reshape(1, -1)
                    frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
                    frame.sample_rate, frame.pts, frame.time_base = rate, at, Fraction(1, rate)
                    packets += sound.encode(frame)
                packets += sound.encode(None)
            timed = [(retime(seconds_of(packet)), packet) for packet in packets if packet.size]
            if picture_s:
                grey = np.full((48, 32), 128, np.uint8)
                for number in range(round(picture_s * frame_rate)):
                    frame = av.VideoFrame.from_ndarray(grey, "yuv420p")
                    frame.pts = number
                    timed += [(seconds_of(packet), packet) for packet in picture.encode(frame)]
                timed += [(seconds_of(packet), packet) for packet in picture.encode(None)]
            for seconds, packet in sorted((pair for pair in timed if pair[0] is not None), key=itemgetter(0)):
                base = packet.time_base
                packet.pts = packet.dts = round((seconds + offset_s) * base.denominator / base.numerator)
                container.mux(packet)
        return path

    def seconds_of(packet):
        return packet.pts * packet.time_base.numerator / packet.time_base.denominator

    return write


@pytest.fixture(scope="session")
def read_aloud(data):
    """Read sentences, two seconds apart: the samples, and each one's row with its times added."""

    def read(chosen):
        with (data / "sentences" / "dev.tsv").open(encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[chosen]
        parts, position = [], 0
        for row in rows:
            clip = np.concatenate(list(Media.open(data / "sentences" / row["audio"]).audio()))
            loud = np.flatnonzero(np.abs(clip) > np.abs(clip).max() / 20)
            parts += [np.zeros(32_000, np.float32), clip]
            row["start_ms"], row["end_ms"] = ((position + 32_000 + int(at)) // 16 for at in loud[[0, -1]])
            position += 32_000 + len(clip)
        return np.concatenate([*parts, np.zeros(16_000, np.float32)]), rows

    return read


@pytest.fixture(scope="session")
def sentences(read_aloud):
    return read_aloud(slice(30, 210, 30))


@pytest.fixture(scope="session")
def music(data):
    """Forty seconds of each of two pieces."""
    pieces = (Media.open(path) for path in sorted((data / "music" / "train").glob("*.opus"))[:2])
    return [np.resize(np.concatenate(list(islice(piece.audio(), 25))), 40 * 16_000) for piece in pieces]


@pytest.fixture(scope="session")
def subtitler():
    """With the starter pack, which it loads once."""
    return jiboo.Subtitler()


@pytest.fixture(scope="session")
def write_srt():
    """Write the Mandarin of rows such as those of `sentences`."""

    def write(path, rows, late_ms=0, encoding="utf-8"):
        times = (
            " --> ".join(timestamp(row[end] + late_ms, ",") for end in ("start_ms", "end_ms")) for row in rows
        )
        blocks = (
            f"{n}\n{at}\n{row['translation']}\n\n"
            for n, (at, row) in enumerate(zip(times, rows, strict=True), 1)
        )
        path.write_text("".join(blocks), encoding)
        return path

    return write


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs ffmpeg with the words of `options`, and returns the file that it wrote."""
    if not (program := shutil.which("ffmpeg")):
        missing("needs ffmpeg on PATH (Debian: ffmpeg)")

    def run(options, path, *inputs):
        path.parent.mkdir(parents=True, exist_ok=True)
        read = [word for source in inputs for word in ("-i", f"file:{source}")]
        command = [program, "-nostdin", "-v", "error", "-y", *read, *options.split(), f"file:{path}"]
        subprocess.run(command, check=True, cwd=path.parent)
        return path

    return run


@pytest.fixture
def make_pack(tmp_path_factory):
    """A pack without models, for tests in which `fake_pipeline` does the listening."""

    def make(name="fake"):
        folder = tmp_path_factory.mktemp("pack")
        (folder / MANIFEST).write_text(Pack(folder, name, "nan", {}).manifest())
        return folder

    return make


@pytest.fixture
def fake_pipeline(monkeypatch):
    """Hears one cue in any audio that is not silent. `during` is called after it, as a fault would be."""

    class FakePipeline:
        runs = 0
        text = "𪜶愛睏"
        during = recogniser = None

        def __init__(self, pack, profile, glossary, device, separation=None):
            self.pack, self.profile, self.glossary, self.device = pack, profile, glossary, device
            FakePipeline.made.append(self)

        def warm_up(self, quickly):
            pass

        def cues(self, audio, guide, frame_rate, script, note, spans, recall=None, cache=None):
            FakePipeline.runs += 1
            if sum(float(np.abs(block).sum()) for block in audio):
                translation = guide[0].text if guide else "他們想睡"
                yield Cue(100, 1000, self.text, "In ài-khùn", translation, 0.3, (), bool(guide))
            if FakePipeline.during:
                FakePipeline.during()

    FakePipeline.made = []
    monkeypatch.setattr("jiboo.pipeline.Pipeline", FakePipeline)
    return FakePipeline


@pytest.fixture
def make_video(write_media):
    """A second of tone. Another `pitch` gives other content of the same size."""
    return lambda path, pitch=1: write_media(path, np.sin(np.arange(16_000) * pitch / 10) / 4)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT of two layers, 32 wide, with room for 64 tokens."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"我你他們想睡就去吃飯今天很好", *letters]
    tokens += [f"##{letter}" for letter in letters]
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = BertConfig(vocab_size=200, max_position_embeddings=64, initializer_range=0.2, **sizes)
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_translator(tmp_path_factory):
    """Gives the folder of a random "m2m100", "nllb", "seamless" or "seamless-v2"."""
    import json
    from functools import cache

    import sentencepiece
    import torch
    import transformers as hf

    subwords = [*"▁我你他們想睡就去吃飯今天很好", *"abcdefghijklmnopqrstuvwxyz"]

    def numbered(*specials):
        return {token: at for at, token in enumerate([*specials, *subwords])}

    def tokenizer(kind, folder):
        if kind.startswith("seamless"):
            codes = ["__cmn__", "__cmn_Hant__", "__spa__", "__fra__", "__tgl__"]
            vocab = numbered("<pad>", "<unk>", "<s>", "</s>")
            return hf.SeamlessM4TTokenizer(vocab, src_lang="spa", additional_special_tokens=codes)
        vocab = numbered("<s>", "<pad>", "</s>", "<unk>")
        if kind == "nllb":
            return hf.NllbTokenizer(vocab)
        (folder / "vocab.json").write_text(json.dumps(vocab))
        with (folder / "sentencepiece.bpe.model").open("wb") as model:
            lines = iter(["".join(subwords[1:])])
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=lines, model_writer=model, model_type="char", minloglevel=2
            )
        return hf.M2M100Tokenizer(str(folder / "vocab.json"), model.name)

    @cache
    def make(kind):
        folder = tmp_path_factory.mktemp(kind)
        tokenizer(kind, folder).save_pretrained(folder)
        each = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
        sizes = {f"{half}_{size}": each[size] for half in ("encoder", "decoder") for size in each}
        if kind.startswith("seamless"):
            name = "SeamlessM4Tv2" if kind.endswith("v2") else "SeamlessM4T"
            config = getattr(hf, f"{name}Config")(vocab_size=56, hidden_size=32, **sizes)
            model = getattr(hf, f"{name}ForTextToText")(config)
        else:
            model = hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=256, d_model=32, **sizes))
        torch.manual_seed(0)
        with torch.no_grad():  # so that it writes letters, and which ones depends on what it reads
            for name, weights in model.named_parameters():
                if "shared" in name:
                    weights.normal_(std=0.2)
                elif weights.ndim == 2:
                    weights -= weights.normal_(std=0.5).mean(1, keepdim=True)
            model.lm_head.weight[:4] *= 0.3
            model.lm_head.weight[4 + len(subwords) :] *= 0.3
        model.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Gives the folder of a random speech model of a published kind, 32 wide."""
    from functools import cache

    import torch
    import transformers as hf

    @cache
    def make(kind, layers=2):
        sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": layers}
        wide = {**sizes, "intermediate_size": 64, "initializer_range": 0.1}
        waves = {
            **wide,
            "conv_dim": [16] * 7,
            "num_conv_pos_embeddings": 8,
            "num_conv_pos_embedding_groups": 2,
        }
        large = {**waves, "feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
        decoder = {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 8}
        model, config = {
            "wav2vec2": (hf.Wav2Vec2ForCTC, waves),
            "xls-r": (hf.Wav2Vec2ForPreTraining, large),
            "mms": (hf.Wav2Vec2ForCTC, {**large, "adapter_attn_dim": 4}),
            "hubert": (hf.HubertModel, {**waves, "feat_proj_layer_norm": False}),
            "w2v-bert": (
                hf.Wav2Vec2BertModel,
                {**wide, "num_attention_heads": 1, "left_max_position_embeddings": 128},
            ),
            "whisper": (hf.WhisperModel, {**sizes, **decoder, "encoder_ffn_dim": 64}),
        }[kind]
        folder = tmp_path_factory.mktemp(kind)
        torch.manual_seed(0)
        model(model.config_class(**config)).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_whisper(tmp_path_factory):
    """The folder of a random Whisper of two layers each way, 32 wide, whose tokens are bytes."""
    import torch
    from transformers import PreTrainedTokenizerFast, WhisperConfig, WhisperForConditionalGeneration

    from jiboo_trainer.whisper.vocabulary import character_tokenizer

    folder, tokenizer = tmp_path_factory.mktemp("whisper"), character_tokenizer([])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    each = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    sizes = {f"{half}_{size}": each[size] for half in ("encoder", "decoder") for size in each}
    ids = {f"{role}_token_id": 256 for role in ("pad", "bos", "eos", "decoder_start")}
    config = WhisperConfig(vocab_size=tokenizer.get_vocab_size(), d_model=32, init_std=0.1, **sizes, **ids)
    torch.manual_seed(0)
    WhisperForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def write_result():
    """NAME.jiboo.json with its SRT and VTT, at 25 frames a second: six made-up cues, over and over."""
    from jiboo.document import Document, Entry, Origin, Source
    from jiboo.outputs import OutputSet
    from jiboo.recogniser import Character
    from jiboo.rendering import Rendering
    from jiboo.revision import SYLLABLE

    lines = [  # Hokkien, Tâi-lô, Mandarin, the doubtful characters, the broken rules
        ("𪜶欲去食飯", "In beh khì tsia̍h-pn̄g", "他們要去吃飯", "", ()),
        ("阿明真猴讀冊", "A-bîng tsin kâu tha̍k-tsheh", "阿明很會讀書", "猴讀", ()),
        ("天氣真好，咱來去散步", "Thinn-khì tsin hó, lán lâi-khì sàn-pōo", "天氣很好，我們去散步", "", ()),
        ("[red]毋是色", "red m̄ sī sik", "[/]不是顏色", "色", ()),
        (
            "明仔載會落雨",
            "Bîn-á-tsài ē lo̍h-hōo",
            "氣象報告說明天從早到晚都會下很大的雨",
            "",
            ("line_length",),
        ),
        ("阿明轉去矣", "A-bîng tńg--khì--ah", "阿明回去了", "", ()),
    ]

    def entry(number):
        (text, roman, mandarin, doubtful, broken), start_ms = lines[number % len(lines)], 1000 + 3000 * number
        characters = tuple(
            Character(said, start_ms + 180 * at, start_ms + 180 * (at + 1), 0.3 if said in doubtful else 0.99)
            for at, (_, said) in enumerate(SYLLABLE.findall(text))
        )
        confidence = round(sum(each.confidence for each in characters) / len(characters), 3)
        cue = Cue(start_ms, start_ms + 2200, text, roman, mandarin, confidence, characters, True, broken)
        return Entry(number + 1, cue)

    def write(folder, count=6, video=None):
        size = video.stat().st_size if video else 0
        source = Source(
            video.name if video else "gone.mp4", "", size, 0, 3000 * count + 1000, "25", 1, 1, cuts_ms=(4000,)
        )
        document = Document(tuple(map(entry, range(count))), source, Origin("starter", ""))
        return OutputSet(folder, "ep").write(document, Rendering())[-1]

    return write


@pytest.fixture(scope="session")
def tones(write_media, tmp_path_factory):
    """A video for `write_result`, with a tone for the first second and a half of each cue."""
    seconds = np.arange(19 * 16_000) / 16_000
    samples = np.sin(2 * np.pi * 400 * seconds) / 2 * ((seconds + 2) % 3 < 1.5) * (seconds > 1)
    return write_media(tmp_path_factory.mktemp("tones") / "ep.mkv", samples, picture_s=19)


@pytest.fixture(scope="session")
def assistant(tmp_path_factory):
    """An editing session's models, loaded once."""
    from jiboo.editing.assistant import Assistant
    from jiboo.profile import Profile

    made = Assistant(tmp_path_factory.mktemp("no-project"), None, Profile.read())
    made.spelling()
    return made
