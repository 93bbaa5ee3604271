"""The system's own Firefox, driven through Marionette, its built-in remote control. That needs no driver program."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PATIENCE = 60  # seconds
PREFERENCES = {
    "marionette.port": 0,
    "browser.download.folderList": 2,  # the folder in browser.download.dir
    "browser.download.alwaysOpenPanel": False,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
ENTER = "\ue007"


class Firefox:
    """Messages are JSON, each after its length and a colon."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.ask("NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def _receive(self):
        length = b""
        while (letter := self.stream.read(1)) not in (b":", b""):
            length += letter
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, answer = self._receive()
        assert error is None, error
        return answer.get("value")

    def _find(self, selector):
        (identifier,) = self.ask("FindElement", using="css selector", value=selector).values()
        return identifier

    def wait(self):
        self._find("#stage[aria-busy=false]")
        return self

    def open(self, path):
        self.ask("Navigate", url=Path(path).resolve().as_uri())
        return self.wait()

    def reload(self):
        self.ask("Refresh")
        return self.wait()

    def press(self, *keys):
        strokes = [
            {"type": move, "value": key.replace("Enter", ENTER)} for key in keys for move in ("keyDown", "keyUp")
        ]
        self.ask("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])
        return self.wait()

    def text(self, selector):
        return self.ask("GetElementProperty", id=self._find(selector), name="textContent")

    def download(self, selector):
        """Click a button, and return the CSV file that it downloads into the working folder."""
        before = set(Path().glob("*.csv"))
        self.ask("ElementClick", id=self._find(selector))
        deadline = time.monotonic() + PATIENCE
        while not (new := [path for path in set(Path().glob("*.csv")) - before if path.stat().st_size]):
            assert time.monotonic() < deadline, "nothing was downloaded"
            time.sleep(0.1)
        return new[0]


@contextmanager
def firefox():
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    profile = Path("firefox-profile").resolve()
    profile.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(Path.cwd())}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(profile)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            ports = (re.search(rb"Listening on port (\d+)", line) for line in process.stdout)
            port = int(next(filter(None, ports))[1])
            with socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as line, line.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
