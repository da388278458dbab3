"""How alike languages sound to an encoder: the mean cosine over all pairs of their clips."""

from collections.abc import Mapping

import numpy as np

from jiboo.recogniser import Floats

Embeddings = Mapping[str, Floats]  # by language, [clips, layers, width]


def similarities(embeddings: Embeddings) -> Floats:
    """[languages, languages, layers]. The mean of the pairs' cosines is the product of the means."""
    means = np.stack([_unit(each).mean(0, dtype=np.float64) for each in embeddings.values()])
    products: Floats = np.einsum("alw,blw->abl", means, means)
    return products


def centred(embeddings: Embeddings) -> Embeddings:
    """Without what all these languages share, and with each dimension scaled to the same spread."""
    mean = np.mean([each.mean(0) for each in embeddings.values()], 0)
    spread = np.sqrt(np.mean([np.square(each - mean).mean(0) for each in embeddings.values()], 0))
    return {label: (each - mean) / np.maximum(spread, 1e-9) for label, each in embeddings.items()}


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return unit
