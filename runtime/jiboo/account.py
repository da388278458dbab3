"""What `jiboo subtitle` says of one file."""

from collections.abc import Iterator

from jiboo.report import clock, counted
from jiboo.result import Result

_KEPT = "edited, made with a script or a named guide, or not made from this file"
_WOULD = {"subtitled": "would be subtitled", "rendered": "would be rendered", "skipped": "would be skipped"}


def done(result: Result) -> Iterator[str]:
    if result.track:
        yield from _recognised(result)
    elif result.written:
        yield f"{result.source}: unchanged, rendered from {result.json}"
    elif not result.error:
        yield f"{result.source}: {'unchanged, ' * bool(result.json)}skipped"
    yield from (f"  note   {note}" for note in result.notes)
    yield from (f"  kept   {path} ({_KEPT})" for path in result.kept)
    yield from (f"  wrote  {path}" for path in result.written)


def foreseen(result: Result) -> Iterator[str]:
    if result.error:
        return
    yield f"{result.source}: {_WOULD[result.status]}, as {result.reason}"
    if result.status != "skipped":
        yield from (f"  using  {path}" for path in result.project)
    if result.guide:
        yield f"  guide  {result.guide}"
    yield from (f"  note   {note}" for note in result.notes if note != result.reason)
    yield from (f"  keep   {path} ({_KEPT})" for path in result.kept)
    yield from (f"  write  {path}" for path in result.written)


def _recognised(result: Result) -> Iterator[str]:
    review = f"{result.needs_review} need{'s' * (result.needs_review == 1)} review"
    yield f"{result.source}: " + (
        f"{counted(result.cues, 'cue')}, {review}" if result.cues else "heard no speech"
    )
    for path in result.project:
        yield f"  using  {path}"
    if result.worker:
        yield f"  worker {result.worker}"
    if result.device_note:
        yield f"  device {result.device_note}"
    if result.audio:
        yield f"  audio  {result.audio}"
    yield f"  guide  {result.guide_part or result.guide or 'none'}"
    if result.retimed:
        yield f"         retimed: {result.retimed}"
    for error in result.passed_over:
        yield f"         passed over {error}"
    if result.cached_ms:
        yield f"  cache  {clock(result.cached_ms)} of its speech had been heard before"
    if result.resumed_ms:
        yield f"  went on from {clock(result.resumed_ms)}, where an earlier run had stopped"
