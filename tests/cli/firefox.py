# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: firefox.py PAGE. Loads it in Firefox, and prints its status line and its functions."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "browser.shell.checkDefaultBrowser": False}
READ = """const canvas = document.getElementById('flame');
    return [document.getElementById('status').textContent,
        canvas.getContext('2d').getImageData(9, 2, 1, 1).data[3] ? 'drawn' : 'blank',
        ...[...document.querySelectorAll('#functions td.name')].map(cell => cell.textContent)];"""


def receive(stream):
    """Marionette's messages are a length, a colon and JSON."""
    return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1) or sys.exit("Firefox has gone"), b":")))))


def call(stream, command, **parameters):
    message = json.dumps([0, 1, command, parameters]).encode()
    stream.write(b"%d:%s" % (len(message), message))
    stream.flush()
    _, _, error, result = receive(stream)
    assert not error, error
    return result


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
    Path(profile, "user.js").write_text("".join(
        f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in PREFERENCES.items()))
    firefox = subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--profile", profile],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        port = Path(profile, "MarionetteActivePort")
        while not (port.exists() and port.read_text()):
            assert firefox.poll() is None, "Firefox has gone"
            time.sleep(0.1)
        marionette = socket.create_connection(("127.0.0.1", int(port.read_text()))).makefile("rwb")
        receive(marionette)
        call(marionette, "WebDriver:NewSession")
        call(marionette, "WebDriver:Navigate", url=f"file://{os.path.abspath(sys.argv[1])}")
        print(*call(marionette, "WebDriver:ExecuteScript", script=READ, args=[])["value"], sep="\n")
    finally:
        firefox.terminate()
        firefox.wait()
