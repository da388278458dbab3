"""Make the font that Jiboo ships, by joining the web slices of Iansui.

npm pack @fontsource/iansui@5.3.0 && tar xzf fontsource-iansui-5.3.0.tgz
python tools/join_font.py package runtime/jiboo/video/iansui
"""

import io
import shutil
import sys
from pathlib import Path

from fontTools import subset
from fontTools.merge import Merger
from fontTools.ttLib import TTFont

EIGHTH_TONE = 0x030D


def join(package: Path, folder: Path) -> None:
    slices = [TTFont(path) for path in sorted(package.glob("files/*.woff"))]
    # A mark is positioned only on the letters of its own slice, so the one with Tâi-lô's marks stays whole.
    slices.sort(key=lambda font: (EIGHTH_TONE not in font.getBestCmap(), -len(font.getBestCmap())))
    created = slices[0]["head"].created
    covered: set[int] = set()
    parts = []
    for font in slices:
        if new := set(font.getBestCmap()) - covered:
            options = subset.Options(layout_features=[] if covered else ["*"], notdef_outline=True)
            options.name_IDs = ["*"]
            options.drop_tables += ["BASE", "vhea", "vmtx"] + (["GDEF", "GPOS", "GSUB"] if covered else [])
            subsetter = subset.Subsetter(options)
            subsetter.populate(unicodes=new)
            subsetter.subset(font)
            font.flavor = None
            parts.append(io.BytesIO())
            font.save(parts[-1])
            covered |= new
    whole = Merger().merge(parts)
    whole.recalcTimestamp = False
    whole["head"].created = whole["head"].modified = created
    whole.save(folder / "Iansui-Regular.ttf")
    shutil.copyfile(package / "LICENSE", folder / "OFL.txt")


if __name__ == "__main__":
    join(*map(Path, sys.argv[1:]))
