"""Thin bright lines, which all subtitles are made of. Dark characters have them between their strokes."""

import numpy as np

from jiboo.picture.frames import Grey


def upright_strokes(grey: Grey, reach: int) -> Grey:
    """By how much each pixel outshines the darkest within `reach` of it, on its left and on its right."""
    contrast = np.zeros_like(grey)
    width = grey.shape[1]
    if width > 2 * reach:
        darkest, span = grey, 1
        while span < reach:
            step = min(span, reach - span)
            darkest, span = np.minimum(darkest[:, :-step], darkest[:, step:]), span + step
        middle = grey[:, reach:-reach]
        ground = np.maximum(darkest[:, : width - 2 * reach], darkest[:, reach + 1 :])
        contrast[:, reach:-reach] = middle - np.minimum(middle, ground)
    return contrast


def strokes(grey: Grey, reach: int) -> Grey:
    return np.maximum(upright_strokes(grey, reach), upright_strokes(grey.T, reach).T)
