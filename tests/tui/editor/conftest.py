import asyncio
import shutil

import pytest

from jiboo.document import Document


class Subtitler:
    """What a user of the editor does besides: waits for its work, and reads what it saved."""

    @property
    def saved(self):
        """The cues in the file, which are those on the screen."""
        entries = Document.open(self.editor.desk.session.json).entries
        assert entries == self.editor.desk.table.entries
        return entries

    async def settle(self):
        idle = 0
        while idle < 2:
            await self.pilot.pause(0)
            workers = [
                each for each in self.app.workers if self.editor.is_attached and each.node is not self.app
            ]
            await asyncio.gather(*(worker.wait() for worker in workers), return_exceptions=True)
            is_saving = self.editor.is_attached and self.editor.desk and self.editor.desk._is_saving
            idle = 0 if workers or is_saving else idle + 1

    async def press(self, *keys):
        await super().press(*keys)
        await self.settle()

    async def until(self, *arguments):
        await super().until(*arguments)
        await self.settle()


@pytest.fixture
def json(write_result, tones, folder):
    return write_result(folder, video=shutil.copy(tones, folder / "ep.mkv"))


@pytest.fixture
def editing(json, using, threads):
    """Runs the coroutine function that it decorates, with the editor open."""

    def editing(path=json, size=(80, 24)):
        async def run(scene, anyone):
            user = type("User", (Subtitler, type(anyone)), {"editor": anyone.app.screen})(anyone.pilot)
            await user.until(lambda: user.editor.desk or "Press q" in user.text)
            if (desk := user.editor.desk) and desk.session.video:
                await user.until(lambda: desk.waveform.sound)
                desk.session.sound.wait()
                desk.waveform.redraw()
            await scene(user)

        return lambda scene: using(path, size)(lambda anyone: run(scene, anyone))

    return editing
