"""The command palette: whatever a key does on this screen, found by name in either language."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from textual.actions import parse
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.dom import DOMNode
from textual.widget import Widget

from jiboo_tui import keys
from jiboo_tui.translation import tr
from jiboo_tui.widgets.rows import Menu


class Commands(Provider):
    async def discover(self) -> Hits:
        for command, run in self._commands():
            yield DiscoveryHit(_shown(command), run, tr(command.description))

    async def search(self, query: str) -> Hits:
        matcher, found = self.matcher(query), False
        for command, run in self._commands():
            if score := max(map(matcher.match, (command.description, tr(command.description)))):
                found = True
                yield Hit(score, _shown(command), run, tr(command.description))
        if not found:  # or Textual would say so in English
            yield Hit(0, Content.styled(tr("No command has that name"), "dim"), lambda: None, query)

    def _commands(self) -> Iterator[tuple[keys.Command, Callable[[], Awaitable[None]]]]:
        hidden = {"command_palette", "app.quit"}  # itself, and a second Quit
        for node, kind, command in keys.commands(self.screen):
            _, action, parameters = parse(command.action)
            if kind is not Menu and command.action not in hidden and node.check_action(action, parameters):
                yield command, partial(self._run, node, command.action)

    async def _run(self, node: DOMNode, action: str) -> None:
        if isinstance(node, Widget) and node.focusable:
            node.focus()
        await self.app.run_action(action, node)


def _shown(command: keys.Command) -> Content:
    return Content.assemble(tr(command.description), "  ", ("  ".join(command.keys), "dim"))
