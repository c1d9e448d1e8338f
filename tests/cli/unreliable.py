# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: unreliable.py uploads|answers URL COMMAND...

Runs COMMAND again and again through a proxy to URL that spoils one of its requests. The word PROXY
in COMMAND stands for the proxy's URL.
  uploads  kills the sender 100 times, and cuts its connection 40 times, at seeded places
  answers  cuts each answer in turn, in each of several ways, and checks that the report fails
"""
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

MODE, URL, COMMAND = sys.argv[1], urlsplit(sys.argv[2]), sys.argv[3:]


class Round:
    """One run of the command, whose request number `at` meets `fault`."""

    def __init__(self, at, fault):
        self.at, self.fault, self.struck = at, fault, False
        self.started = threading.Event()

    def run(self):
        proxy.round = self
        words = [word.replace("PROXY", f"http://127.0.0.1:{proxy.server_port}?{URL.query}") for word in COMMAND]
        self.child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.started.set()
        self.out, self.err = self.child.communicate()
        return self


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def forward(self, body, share=1.0):
        server = HTTPConnection(URL.netloc)
        server.request("POST", self.path, body[:int(len(body) * share)], dict(self.headers))
        if share < 1:
            server.close()
            return None
        response = server.getresponse()
        return response.status, response.read()

    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) if length is None else length))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        now = proxy.round
        body = self.rfile.read(int(self.headers["Content-Length"]))
        now.at -= 1
        # libcurl asks again if a connection that it has used before is cut, so that fails too.
        if now.struck and not now.fault.startswith("answer"):
            self.close_connection = True
            return
        if now.at:
            self.answer(*self.forward(body))
            return
        now.struck = self.close_connection = True
        what, when = now.fault.split()
        reply = None if when == "before" else self.forward(body, random.random() if when == "during" else 1)
        if what == "kill":
            now.started.wait()
            now.child.kill()
        elif what == "answer":
            status, whole = reply
            bodies = {"empty": b"", "half": whole[:len(whole) // 2], "short": whole[:-1], "cut": whole[:-1],
                      "error": whole + b"Code: 241. DB::Exception: Memory limit exceeded"}
            self.answer(status, bodies[when], len(whole) if when == "cut" else None)
        self.connection.shutdown(socket.SHUT_RDWR)


def spoil_uploads():
    state = Path(os.environ["HOME"], ".local/state/oprof-send")
    left = {"kill": 100, "cut": 40}
    while any(left.values()):
        what = random.choice([name for name, n in left.items() for _ in range(n)])
        done = Round(random.randint(3, 9), what + " " + random.choice(["before", "during", "after"])).run()
        assert done.child.returncode == ({"kill": -9, "cut": 1}[what] if done.struck else 0), done.err
        left[what] -= done.struck
        luck = random.random()
        if not done.struck or luck < 0.04:
            shutil.rmtree(state)
        elif luck < 0.1:
            path = random.choice(sorted(state.iterdir()))
            path.write_bytes(path.read_bytes()[:-3] + b"\xff")


def spoil_answers():
    whole = Round(0, "none").run()
    assert whole.child.returncode == 0 and whole.out, whole.err
    for at in range(1, 1 - whole.at):
        for how in "empty", "half", "short", "cut", "error":
            done = Round(at, "answer " + how).run()
            assert (done.child.returncode, done.out) == (1, ""), (at, how, done.err)
            assert "cut short" in done.err and done.err.count("\n") == 1, (at, how, done.err)
    print(-whole.at)


random.seed(1)
proxy: Any = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=proxy.serve_forever, daemon=True).start()
{"uploads": spoil_uploads, "answers": spoil_answers}[MODE]()
