"""The peer: `peer.py MODEL VIDEO OUT.json` runs faster-whisper (int8, batched, beam 1) for score.py."""

import json
import os
import sys
from pathlib import Path


def main(model: str, video: str, out: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from faster_whisper import BatchedInferencePipeline, WhisperModel
    from opencc import OpenCC

    whisper = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=len(os.sched_getaffinity(0)))
    segments, _ = BatchedInferencePipeline(whisper).transcribe(video, language="zh", beam_size=1)
    traditional = OpenCC("s2tw")  # it often writes Simplified characters, which should not count against it
    cues = []
    for segment in segments:
        text = traditional.convert(segment.text)
        times = {"start_ms": round(segment.start * 1000), "end_ms": round(segment.end * 1000)}
        cues.append({**times, "text": text, "translation": text})
    Path(out).write_text(json.dumps({"cues": cues}), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
