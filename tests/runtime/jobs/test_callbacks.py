from pathlib import Path

import numpy as np
import pytest

import jiboo

VIDEO = Path("ep1.wav")


def test_progress_runs_from_nothing_to_the_whole_and_carries_the_cues(run, write_media):
    write_media(VIDEO, np.full(160_000, 0.1))
    reports = []
    run(on_progress=reports.append)
    done = [report.done_ms for report in reports]
    assert done == sorted(done) and (done[0], done[-1]) == (0, 10_000) and len(set(done)) > 3
    assert {report.total_ms for report in reports} == {10_000}
    assert [report.cue.text for report in reports if report.cue] == ["𪜶愛睏"]


def test_the_callback_cancels_by_raising(run, files):
    def cancel(progress):
        if progress.done_ms:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run(on_progress=cancel)
    assert list(files()) == ["ep1.wav"]


def test_cues_can_be_streamed_without_writing(run, files, write_guide):
    write_guide()
    assert [cue.translation for cue in jiboo.Subtitler(model=run.pack).cues(VIDEO)] == ["他們很想睡覺"]
    assert sorted(files()) == ["ep1.wav", "ep1.zh.srt"]
