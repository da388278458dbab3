"""A pack's letter model and its decoder, behind the interface that all recognisers share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jiboo.ctc.emissions import AcousticModel, frames_for, model_input
from jiboo.devices import CPU, Device
from jiboo.errors import PackError
from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo.letters.language_model import ROLE, LanguageModel
from jiboo.orthography import Orthography
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Hypothesis, Span
from jiboo.recognisers import too_new

if TYPE_CHECKING:
    from jiboo.glossary import Glossary


def steps_in(samples: Floats, step_ms: float) -> int:
    """Without those that only padding fills."""
    return max(int(len(samples) / SAMPLES_PER_MS / step_ms + 0.5), 1)


class LetterRecogniser:
    takes_guide = False

    def __init__(self, pack: Pack, glossary: "Glossary | None" = None, device: Device = CPU) -> None:
        self.language = pack.language
        self.decoder = open_decoder(pack, glossary)
        self.unreadable_terms = self.decoder.unreadable_terms
        self.model = AcousticModel(pack.path("recogniser"), device)

    def listen(self, samples: Floats) -> Floats:
        """[steps, len(alphabet)] log probabilities, for the decoder."""
        heard = model_input(samples, self.model.bands, frames_for(len(samples)))
        return self.model.run(heard, ["units"])[0][: steps_in(samples, self.decoder.step_ms)]

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [self.decoder.decode(self.listen(span.samples), span.start_ms) for span in spans]


def open_decoder(pack: Pack, glossary: "Glossary | None" = None) -> LetterDecoder:
    settings = dict(pack.component("recogniser").settings)
    model = LanguageModel.load(pack.path(ROLE)) if ROLE in pack.components else None
    terms = [term.text for term in glossary.terms] if glossary else []
    try:
        alphabet, step_ms = settings.pop("alphabet"), settings.pop("step_ms")
        if not settings.keys() <= set(Weights._fields):
            raise too_new(pack)
        return LetterDecoder(alphabet, step_ms, model, Weights(**settings), Orthography.of(pack), terms)
    except (KeyError, TypeError, ValueError) as error:
        raise PackError(f"{pack.folder}: its recogniser's settings are damaged ({error})") from error
