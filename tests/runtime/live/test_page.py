import json
import os
import shutil
import subprocess
import time
from http.client import HTTPConnection

import pytest

from jiboo.captions import View
from jiboo.cue import Cue
from jiboo.errors import JibooError
from jiboo.languages import Language, Languages
from jiboo.live import CaptionPage, Final, Partial

MARKUP = '<img src=x onerror="document.title=1">&amp;'

LEFT_EDGE = """at => {
    const range = document.createRange(), text = document.querySelector('#cue p').firstChild;
    range.setStart(text, at), range.setEnd(text, at + 1);
    return range.getBoundingClientRect().left;
}"""


def cue(text, translation):
    return Cue(0, 600_000, text, "", translation, 1.0, (), False)


def status(page, path="/", **headers):
    connection = HTTPConnection("127.0.0.1", page.port)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status


def test_only_this_machines_own_pages_are_answered():
    with CaptionPage(0) as page:
        assert page._server.server_address[0] == "127.0.0.1"
        assert status(page) == status(page, "/events", Host=f"localhost:{page.port}") == 200
        assert status(page, "/events", Host=f"rebound.example:{page.port}") == 403
        assert status(page, "/events", Origin="http://other.example") == 403
        assert status(page, "/events", Origin="null") == 403
        assert status(page, "/../page.py") == 404
        with pytest.raises(JibooError, match="--serve"):
            CaptionPage(page.port)


@pytest.fixture
def browser(tmp_path):
    """Opens an address in Chromium, and gives a function that waits until an expression there is true."""
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    flags = "--headless --no-sandbox --disable-gpu --remote-debugging-pipe --disable-background-networking"
    alone = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    # Its protocol runs on descriptors 3 and 4.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    command = [*piped, program, *flags.split(), alone, f"--user-data-dir={tmp_path}", "about:blank"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def call(method, session=None, **params):
            message = {"id": 1, "method": method, "params": params} | (
                {"sessionId": session} if session else {}
            )
            process.stdin.write(json.dumps(message).encode() + b"\0")
            process.stdin.flush()
            while True:
                reply = b""
                while (byte := process.stdout.read(1)) != b"\0":
                    assert byte, "chromium has gone"
                    reply += byte
                if "id" in (fields := json.loads(reply)):
                    return fields.get("result", {})

        def visit(url):
            target = call("Target.createTarget", url=url)["targetId"]
            session = call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]

            def until(expression):
                for _ in range(1200):
                    result = call("Runtime.evaluate", session, expression=expression, returnByValue=True)
                    if value := result.get("result", {}).get("value"):
                        return value
                    time.sleep(0.05)
                pytest.fail(f"never true: {expression}")

            return until

        try:
            yield visit
        finally:
            process.stdin.close()  # which it takes as the end


def lines(box):
    return f"(shown = [...document.querySelectorAll('#{box} p')].map(p => p.textContent)).length && shown"


def test_a_browser_shows_text_as_text_and_finds_a_new_session(browser):
    with CaptionPage(0) as page:
        until = browser(page.url)
        until("document.body.dataset.state == 'connected'")
        until("[...document.fonts].some(font => font.status == 'loaded')")
        page.show(Partial(cue("𪜶愛", "他們"), 0))
        assert until(lines("partial"))[0] == "𪜶愛"
        page.show(Final(1, cue("𪜶愛睏", MARKUP), 0))
        assert until(lines("cue")) == ["𪜶愛睏", MARKUP]
        until("!document.querySelector('img, #partial p') && document.title != '1'")
    until("document.body.dataset.state == 'waiting'")
    dhivehi = Languages(Language("dv", "Dhivehi", right_to_left=True), None)
    with CaptionPage(page.port, View().within(dhivehi)) as again:
        until("document.body.dataset.state == 'connected'")
        again.show(Final(1, cue("OK ދިވެހި!", ""), 0))
        until("document.querySelector('#cue p:lang(dv)')?.textContent == 'OK ދިވެހި!'")
        first, last = (until(f"({LEFT_EDGE})({at})") for at in (0, 9))
        assert last < first
