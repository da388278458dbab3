"""A pack's letter model and its decoder, behind the interface that all recognisers share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jiboo.ctc.emissions import AcousticModel, frames_for, model_input
from jiboo.devices import CPU, Device
from jiboo.errors import PackError
from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo.orthography import Orthography
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Hypothesis, Span
from jiboo.recognisers import too_new

if TYPE_CHECKING:
    from jiboo.glossary import Glossary


class LetterRecogniser:
    takes_guide = False

    def __init__(self, pack: Pack, glossary: "Glossary | None" = None, device: Device = CPU) -> None:
        self.language = pack.language
        self.decoder = open_decoder(pack, glossary)
        self.unreadable_terms: list[str] = []
        self.model = AcousticModel(pack.path("recogniser"), device)

    def listen(self, samples: Floats) -> Floats:
        """[steps, len(alphabet)] log probabilities, for the decoder."""
        heard = model_input(samples, self.model.bands, frames_for(len(samples)))
        steps = max(int(len(samples) / SAMPLES_PER_MS / self.decoder.step_ms + 0.5), 1)
        return self.model.run(heard, ["units"])[0][:steps]

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [self.decoder.decode(self.listen(span.samples), span.start_ms) for span in spans]


def open_decoder(pack: Pack, glossary: "Glossary | None" = None) -> LetterDecoder:
    settings = dict(pack.component("recogniser").settings)
    try:
        alphabet, step_ms = settings.pop("alphabet"), settings.pop("step_ms")
        if not settings.keys() <= set(Weights._fields):
            raise too_new(pack)
        return LetterDecoder(alphabet, step_ms, None, Weights(**settings), Orthography.of(pack))
    except (KeyError, TypeError, ValueError) as error:
        raise PackError(f"{pack.folder}: its recogniser's settings are damaged ({error})") from error
