# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: server.py URL PID. Asks opreport --serve what a page would, and what none would."""

import json
import os
import re
import signal
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from select import select
from urllib.parse import urlsplit

URL, PROC = urlsplit(sys.argv[1]), Path("/proc", sys.argv[2])


def ask(path, method="GET", **headers):
    connection = HTTPConnection(URL.netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def workers():
    return (PROC / "task" / PROC.name / "children").read_text().split()


def check_refusals():
    wrong = URL.path[:-2] + ("0/" if URL.path[-2] != "0" else "1/")
    for path in "/", "/profile", wrong, wrong + "profile", URL.path[:-2], URL.path[:-1] + "x":
        assert ask(path)[0] == 403, path
    for host in "example.invalid", "127.0.0.1.example.invalid", "localhost.example.invalid:80", "":
        assert ask(URL.path + "profile", Host=host)[0] == 403, host
    assert ask(URL.path, Host="localhost:9")[0] == 200
    assert ask(URL.path, "POST")[0] == 405
    for path in "address", "../address", "%2e%2e/address", os.path.abspath("address"):
        assert ask(URL.path + path)[0] == 404, path
    for query in "since=x", "session=/", "since=" + "9" * 30, "measure=none":
        assert ask(URL.path + "profile?" + query)[0] == 400, query
    assert json.loads(ask(URL.path + "profile?app=*")[1])["failure"]["is_empty"]


def is_stopped(pid):
    """Stops a worker, unless it ends first."""
    try:
        os.kill(int(pid), signal.SIGSTOP)
        while (state := Path("/proc", pid, "stat").read_text().split()[2]) not in "TZ":
            pass
        return state == "T"
    except (ProcessLookupError, FileNotFoundError):
        return False


def check_dropping():
    connection = HTTPConnection(URL.netloc)
    while True:
        connection.request("GET", URL.path + "profile")
        while not (found := workers()) and not select([connection.sock], [], [], 0)[0]:
            pass
        if found and is_stopped(found[0]):
            break
        connection.getresponse().read()
    assert ask(URL.path + "overview")[0] == 200 and workers() == found
    connection.close()
    until(lambda: not workers())


def usage(rounds):
    for i in range(rounds):
        since = (1000000800 + i % 36 * 300) * 1000
        status, body = ask(f"{URL.path}{('overview', 'profile')[i % 2]}?since={since}&until={since + 600000}")
        assert status == 200 and "failure" not in json.loads(body)
    return int(re.search(r"RssAnon:\s*(\d+)", (PROC / "status").read_text())[1])


descriptors = len(os.listdir(PROC / "fd"))
check_refusals()
check_dropping()
# The sanitizer keeps freed memory, and finds leaks by itself.
sanitized = os.environ.get("OPROF_SANITIZED")
warm, later = usage(20), usage(20 if sanitized else 1000)
assert sanitized or later - warm < 200, (warm, later)
until(lambda: len(os.listdir(PROC / "fd")) == descriptors)
