"""All the tiers of one format in the other, which keeps their names, times and texts."""

from jiboo.annotations.tiers import Annotation, AnnotationFile, Kind, Tier, lanes


def copy_tiers(source: AnnotationFile, target: AnnotationFile, offset_ms: int) -> None:
    """Praat has no dependent tiers and no participants. ELAN has no points, so each lasts a millisecond."""
    for tier in source.tiers:
        name = tier.name if tier.speaker in tier.name or "@" in tier.name else f"{tier.name}@{tier.speaker}"
        moved = []
        for each in tier.annotations:
            start_ms, end_ms = (max(0, ms + offset_ms) for ms in (each.start_ms, each.end_ms))
            if each.text or tier.kind is Kind.POINTS:
                moved.append(Annotation(tier, start_ms, max(end_ms, start_ms + 1), each.text))
        for lane in lanes(moved):
            new = target.add(Tier(name, tier.speaker))
            for each in lane:
                new.add(each.start_ms, each.end_ms, each.text)
