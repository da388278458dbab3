"""The editor's keys. An input method takes letters for itself, so each command has another key as well.

None is ctrl+a or ctrl+b, which screen and tmux take, or one that a plain terminal cannot tell from another.
"""

from dataclasses import replace

from textual.binding import Binding, BindingType

from jiboo_tui.translation import later

# In this order, as many as fit.
_HINTED = ("doubt(False)", "play(False)", "edit", "alternatives", "review", "export", "close")
_HINTED_IF_WIDE = ("split", "merge", "undo", "find", "recognise")

MOVING = [
    Binding("down,j", "move(1)", "Next cue"),
    Binding("up,k", "move(-1)", "Previous cue"),
    Binding("pagedown", "page(1)", "Page down"),
    Binding("pageup", "page(-1)", "Page up"),
    Binding("home", "end(-1)", "First cue"),
    Binding("end", "end(1)", "Last cue"),
    Binding("shift+down,J", "move(1, True)", "Select down"),
    Binding("shift+up,K", "move(-1, True)", "Select up"),
    Binding("shift+end", "end(1, True)", "Select to the last cue"),
    Binding("shift+home", "end(-1, True)", "Select to the first cue"),
    Binding("right", "character(1)", "Next character"),
    Binding("left", "character(-1)", "Previous character"),
    Binding("ctrl+g,colon", "go_to", "Go to a cue or a time"),
    Binding("slash,ctrl+f", "find", "Find"),
    Binding("f3,f", "find_again(1)", "Find the next"),
    Binding("shift+f3,F", "find_again(-1)", "Find the previous"),
    Binding("escape", "clear", "Stop playing, and clear the selection"),
]
REVIEWING = [
    Binding(
        "tab,n", "doubt(False)", "Doubt", tooltip="Go to the next cue with low confidence or a broken rule"
    ),
    Binding("shift+tab,N", "doubt(True)", "Previous doubtful cue"),
    Binding("ctrl+d,c", "doubtful_character", "Next doubtful character"),
    Binding("space,f5", "play(False)", "Play", tooltip="Play the cue or the selection, or stop"),
    Binding("ctrl+l,l", "play(True)", "Loop the cue"),
    Binding("shift+f5,L", "play_on", "Play on from here, cue after cue"),
    Binding("enter", "edit", "Edit", tooltip="Edit the cue's words"),
    Binding(
        "a,ctrl+o", "alternatives", "Others", tooltip="Offer alternatives and homophones for the character"
    ),
    Binding("v,ctrl+k", "review", "✓", tooltip="Mark as reviewed and go on, or take the mark off"),
]
CHANGING = [
    Binding("u,ctrl+z", "undo", "Undo"),
    Binding("ctrl+y,U", "redo", "Redo"),
    Binding("s,ctrl+x", "split", "Split"),
    Binding("m,ctrl+w", "merge", "Merge", tooltip="Merge with the next, or merge the selection"),
    Binding("ctrl+n,i", "insert(False)", "Insert a cue after"),
    Binding("insert,I", "insert(True)", "Insert a cue before"),
    Binding("delete,d", "delete", "Delete"),
    Binding("ctrl+r,R", "replace", "Replace"),
    Binding("r,f6", "recognise", "Recognise again"),
    Binding("f7,g", "glossary", "Add a name to the glossary"),
    Binding("f8,w", "speaker", "Name the speaker"),
    Binding("f9,M", "translate", "Write the Mandarin afresh"),
    Binding("f4,T", "spell", "Write the Tâi-lô afresh"),
]
TIMING = [
    Binding("shift+left,left_square_bracket", "nudge('start', -1)", "Start a frame earlier"),
    Binding("shift+right,right_square_bracket", "nudge('start', 1)", "Start a frame later"),
    Binding("ctrl+left,left_curly_bracket", "nudge('end', -1)", "End a frame earlier"),
    Binding("ctrl+right,right_curly_bracket", "nudge('end', 1)", "End a frame later"),
    Binding("ctrl+shift+left,comma", "nudge('both', -1)", "Move a frame earlier"),
    Binding("ctrl+shift+right,full_stop", "nudge('both', 1)", "Move a frame later"),
    Binding("ctrl+t,t", "shift", "Shift a range"),
    Binding("ctrl+up,plus,equals_sign", "zoom(1)", "Zoom in"),
    Binding("ctrl+down,minus", "zoom(-1)", "Zoom out"),
    Binding("f12,p", "picture", "Show or hide the picture"),
]
FILING = [
    Binding("e,ctrl+e", "export", "Export", tooltip="Write subtitle files, or a video with the subtitles"),
    Binding("ctrl+s", "save", "Save now, and update the subtitle files"),
    Binding("q,f10", "close", "Close"),
]

GROUPS = {
    later("Editor: reviewing"): REVIEWING,
    later("Editor: moving about"): MOVING,
    later("Editor: changing cues"): CHANGING,
    later("Editor: timing"): TIMING,
    later("Editor: files"): FILING,
}
_ALL = [binding for group in GROUPS.values() for binding in group]
COMMANDS = frozenset(binding.action.partition("(")[0] for binding in _ALL)
FOR_HOKKIEN = ("alternatives", "translate", "spell", "choose", "browse", "keep_letters")
WITHOUT_CUES = ("insert", "undo", "redo", "save", "picture", "glossary", "close")

_ORDER = {action: at for at, action in enumerate((*_HINTED, *_HINTED_IF_WIDE))}

# With priority they run in the order typed, however many keys arrive at once.
BINDINGS: list[BindingType] = [
    replace(binding, priority=True, show=binding.action in _ORDER)
    for binding in sorted(_ALL, key=lambda binding: _ORDER.get(binding.action, len(_ORDER)))
]
