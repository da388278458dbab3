"""Reads the keys. Textual's own reader takes 0.1 s over Esc, and loses a letter that follows in that time."""

import os
import select
import sys
from codecs import getincrementaldecoder

from textual import constants
from textual._xterm_parser import XTermParser
from textual.driver import Driver

_IDLE_S = 0.1  # between looks at whether the application is ending


def driver() -> type[Driver] | None:
    """None leaves the choice to Textual."""
    if sys.platform == "win32" or constants.DRIVER:
        return None
    from textual.drivers.linux_driver import LinuxDriver

    class Keyboard(LinuxDriver):
        def run_input_thread(self) -> None:
            parser, decode, wait_s = XTermParser(), getincrementaldecoder("utf-8")("replace").decode, _IDLE_S
            while not self.exit_event.is_set():
                if not select.select([self.fileno], [], [], wait_s)[0]:
                    messages, wait_s = parser.tick(), _IDLE_S
                elif typed := os.read(self.fileno, 4096):
                    text, wait_s = decode(typed), constants.ESCAPE_DELAY
                    messages = parser.feed(text) if text else ()
                else:
                    return
                for message in messages:
                    self.process_message(message)

    return Keyboard
