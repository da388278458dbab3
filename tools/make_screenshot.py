"""Write docs/tui.svg: the editor, on made-up cues over a hum with the rhythm of their syllables.

python tools/make_screenshot.py
"""

import asyncio
import os
import re
import tempfile
import wave
from collections.abc import Iterator
from html import escape
from itertools import groupby
from pathlib import Path

import numpy as np
from rich.cells import cell_len, split_graphemes
from rich.style import Style
from textual.strip import Strip

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Character
from jiboo_tui.app import JibooApp

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "tui.svg"
COLUMNS, ROWS = 132, 26
WIDTH, HEIGHT = 9, 20  # of a cell
SYLLABLE_MS, PAUSE_MS = 230, 900
FONTS = "'DejaVu Sans Mono',Menlo,Consolas,'Noto Sans CJK TC','PingFang TC','Microsoft JhengHei',monospace"
BLOCKS = "▁▂▃▄▅▆▇█"
LINES = [  # Hokkien, Tâi-lô, Mandarin, and the characters in doubt
    ("阿母，我轉來矣", "A-bú, guá tńg-lâi--ah", "媽，我回來了", ""),
    ("你哪會遮爾早", "Lí ná ē tsiah-nī tsá", "你怎麼這麼早", ""),
    ("風颱欲來，船無開", "Hong-thai beh lâi, tsûn bô khui", "颱風要來，船沒開", ""),
    ("阿爸猶佇港口", "A-pah iáu tī káng-kháu", "爸爸還在港口", ""),
    ("伊咧收魚網", "I teh siu hî-bāng", "他在收漁網", ""),
    ("伊真猴看天色", "I tsin kâu khuànn thinn-sik", "他很會看天色", "猴看"),
    ("你免煩惱啦", "Lí bián huân-ló--lah", "你不用擔心啦", ""),
    ("先去共窗仔關起來", "Sing khì kā thang-á kuainn--khí-lâi", "先去把窗戶關起來", ""),
    ("蠟條囥佇佗位", "La̍h-tiâu khǹg tī tó-uī", "蠟燭放在哪裡", "蠟囥"),
    ("佇灶跤的屜仔內", "Tī tsàu-kha ê thuah-á lāi", "在廚房的抽屜裡", ""),
    ("外口開始落雨矣", "Guā-kháu khai-sí lo̍h-hōo--ah", "外面開始下雨了", ""),
    ("我提雨幔去予伊", "Guá the̍h hōo-mua khì hōo i", "我拿雨衣去給他", ""),
    ("行路較細膩咧", "Kiânn-lōo khah sè-jī--leh", "走路小心一點", ""),
    ("等恁轉來食暗頓", "Tán lín tńg-lâi tsia̍h àm-tǹg", "等你們回來吃晚飯", ""),
]


def cues() -> Iterator[Cue]:
    start_ms = 1000
    for text, roman, mandarin, doubtful in LINES:
        said = tuple(
            Character(each, at, at + SYLLABLE_MS, 0.2 if each in doubtful else 0.98)
            for number, each in enumerate(re.findall(r"\w", text))
            for at in [start_ms + SYLLABLE_MS * number]
        )
        confidence = sum(each.confidence for each in said) / len(said)
        yield Cue(start_ms, said[-1].end_ms + 250, text, roman, mandarin, confidence, said, True)
        start_ms = said[-1].end_ms + PAUSE_MS


def write_result(folder: Path) -> Path:
    made, random = list(cues()), np.random.default_rng(0)
    length_ms = made[-1].end_ms + 1000
    loudness = np.zeros(length_ms * SAMPLES_PER_MS)
    for each in (character for cue in made for character in cue.characters):
        span = loudness[each.start_ms * SAMPLES_PER_MS : each.end_ms * SAMPLES_PER_MS]
        span += np.hanning(len(span)) * random.uniform(0.2, 1)
    with wave.open(str(sound := folder / "風颱天.wav"), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((20_000 * loudness * np.sin(np.arange(len(loudness)) / 12)).astype("<i2").tobytes())
    source = Source(sound.name, "", sound.stat().st_size, sound.stat().st_mtime_ns, length_ms, None, 1, 1)
    entries = tuple(Entry(number, cue) for number, cue in enumerate(made, 1))
    (json := sound.with_suffix(".jiboo.json")).write_bytes(Document(entries, source).to_bytes())
    return json


async def screen(json: Path) -> list[Strip]:
    app = JibooApp(json)
    async with app.run_test(size=(COLUMNS, ROWS)) as pilot, asyncio.timeout(120):
        while not (desk := getattr(app.screen, "desk", None)):
            await pilot.pause(0.1)
        await asyncio.to_thread(desk.session.sound.wait)
        await pilot.press("tab")
        await pilot.pause(2)
        return list(app.screen._compositor.render_strips())


def shapes(text: str, style: Style, column: int, row: int) -> Iterator[str]:
    """Each character is placed by its column. Textual's own export squeezes wide ones."""
    ink, paper = (each.get_truecolor().hex if each else "none" for each in (style.color, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    x, y = column * WIDTH, row * HEIGHT

    def box(left: int, height: float, width: int, colour: str) -> str:
        top = y + HEIGHT - height
        return f'<rect x="{left}" y="{top:g}" width="{width}" height="{height:g}" fill="{colour}"/>'

    yield box(x, HEIGHT, cell_len(text) * WIDTH, paper)
    letters = []
    for start, end, cells in split_graphemes(text)[0]:
        if (each := text[start:end]) in BLOCKS:
            yield box(x, HEIGHT * (BLOCKS.index(each) + 1) / 8, WIDTH, ink)
        elif each != " ":
            letters.append(f'<tspan x="{x + cells * WIDTH / 2:g}">{escape(each)}</tspan>')
        if style.underline:
            yield box(x, 1, cells * WIDTH, ink)
        x += cells * WIDTH
    if letters:
        weight = ' font-weight="bold"' * bool(style.bold)
        yield f'<text y="{y + 15}" fill="{ink}"{weight}>{"".join(letters)}</text>'


def svg(strips: list[Strip]) -> Iterator[str]:
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {COLUMNS * WIDTH} {ROWS * HEIGHT}" '
        f'xml:lang="zh-TW" font-family="{FONTS}" '
        'font-size="15" text-anchor="middle" shape-rendering="crispEdges">'
    )
    yield "<title>Jiboo's subtitle editor</title>"
    for row, strip in enumerate(strips):
        column = 0
        for style, segments in groupby(strip, lambda segment: segment.style):
            text = "".join(segment.text for segment in segments)
            if text and style:
                yield "".join(shapes(text, style, column, row))
            column += cell_len(text)
    yield "</svg>\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(JIBOO_HOME=scratch, JIBOO_LANGUAGE="en")
        strips = asyncio.run(screen(write_result(Path(scratch))))
    PICTURE.write_text("\n".join(svg(strips)), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
