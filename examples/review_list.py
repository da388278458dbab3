"""Subtitle a folder, then list the cues that a person should check.

python examples/review_list.py FOLDER
"""

import sys

import jiboo


def show(progress: jiboo.Progress) -> None:
    print(
        f"{progress.source.name}: {progress.stage}, {progress.done_ms // 1000} s", end="\r", file=sys.stderr
    )


for result in jiboo.subtitle(sys.argv[1:], on_progress=show):
    if result.error:
        print(result.error, file=sys.stderr)
    if result.json is None:
        continue
    print(f"{result.source}: {result.needs_review} of {result.cues} cues to review")
    for entry in jiboo.Document.open(result.json).entries:
        if entry.needs_review:
            cue = entry.cue
            print(f"{cue.start_ms / 1000:.1f} s", cue.text, cue.translation, sep="\t")
