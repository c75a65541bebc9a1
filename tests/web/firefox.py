"""Firefox, over its own Marionette protocol. Playwright drives only a build of its own."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.web.page import PATIENCE_SECONDS

PREFERENCES = {
    "marionette.port": 0,  # Any free one, which it writes into the profile
    "network.dns.disabled": True,  # So nothing but a numeric address can be reached
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}
ENTER, END = "\ue007", "\ue010"


def wait_for(read, is_right=bool):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_right(value := read()):
        assert time.monotonic() < deadline, value
        time.sleep(0.05)
    return value


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.command("NewSession")
        self.command("SetTimeouts", implicit=PATIENCE_SECONDS * 1000)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def _element(self, selector):
        return next(
            iter(self.command("FindElement", using="css selector", value=selector).values())
        )

    def click(self, selector):
        self.command("ElementClick", id=self._element(selector))

    def type(self, selector, text):
        self.command("ElementSendKeys", id=self._element(selector), text=text)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.command("ExecuteScript", script=script, args=[selector])


@contextmanager
def running(program, profile):
    lines = (f"user_pref({json.dumps(n)}, {json.dumps(v)});\n" for n, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "MarionetteActivePort"
            port = int(wait_for(lambda: announcement.exists() and announcement.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 2 * PATIENCE_SECONDS) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
