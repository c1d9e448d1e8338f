# SPDX-License-Identifier: GPL-2.0-or-later
"""Drives headless Chromium through its DevTools pipe."""

import base64
import json
import os
import subprocess
import tempfile
import time


class Browser:
    def __init__(self, width=1280, height=800):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium", "--headless",
             "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.pending = b""
        self.serial = 0
        self.session = None
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(domain + ".enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session = None
        self.call("Browser.close")
        self.process.wait()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has gone"
            self.pending += more
        message, self.pending = self.pending.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params}
        if self.session:
            request["sessionId"] = self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, fragment=""):
        page = path if path.startswith("http:") else f"file://{os.path.abspath(path)}"
        for url in "about:blank", page + fragment:
            seen = len(self.events)
            self.call("Page.navigate", url=url)
            while not any(e.get("method") == "Page.loadEventFired" for e in self.events[seen:]):
                self.receive()
        self.settle()

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not self.value(condition):
            assert time.monotonic() < deadline, f"{condition}: {self.text('#status')}"
            time.sleep(0.01)

    def settle(self):
        """Waits until the page has all the answers that it asked for."""
        self.until("document.body.ariaBusy == 'false'")

    def resize(self, width, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def text(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)}).innerText")

    def box(self, selector):
        return self.value(
            f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def rows(self, table="#functions"):
        return self.value(f"[...document.querySelectorAll('{table} tbody tr')]"
                          ".map(row => [...row.cells].map(cell => cell.textContent))")

    def mouse(self, kind, x, y, clicks=1, shift=False):
        self.call("Input.dispatchMouseEvent", type="mouse" + kind, x=x, y=y, clickCount=clicks,
                  button="none" if kind == "Moved" else "left", modifiers=8 * shift)

    def drag(self, start, end, **how):
        self.mouse("Pressed", *start, **how)
        self.mouse("Released", *end, **how)
        self.settle()

    def drag_across(self, selector, start, end, **how):
        """The two places are fractions of the element's width."""
        box = self.box(selector)
        self.drag(*((box["x"] + x * (box["width"] - 1), box["y"] + 9) for x in (start, end)), **how)

    def click(self, selector):
        self.value(f"document.querySelector({json.dumps(selector)}).click()")
        self.settle()

    def choose(self, selector, value):
        self.value(f"""(list => {{
            list.value = {json.dumps(value)};
            list.dispatchEvent(new Event('input'));
        }})(document.querySelector('{selector}'))""")
        self.settle()

    def press(self, key):
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key,
                      windowsVirtualKeyCode=9 * (key == "Tab"))
        self.settle()

    def screenshot(self, path):
        with open(path, "wb") as file:
            file.write(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def complaints(self, server="data:,"):
        """Console messages, exceptions, dialogues, and requests for anything but the page."""
        noisy = ("Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded",
                 "Page.javascriptDialogOpening")
        return [e for e in self.events if e.get("method") in noisy or
                (e.get("method") == "Network.requestWillBeSent" and
                 e["params"].get("type") != "Document" and
                 not e["params"]["request"]["url"].startswith(("data:,", server)))]
