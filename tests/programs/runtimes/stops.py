# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: stops.py COUNT READY_FILE GO_FILE

Runs the standard library in three threads, and stops it at COUNT places. Each stop spins in a
function with a name of its own, and prints the interpreter's own view of its stack as JSON.
"""
import argparse
import ast
import asyncio
import difflib
import json
import os
import random
import signal
import sys
import threading
import time
import tokenize

count = int(sys.argv[1])
numbers = iter(range(count))
spinners = []
seen = {}
for number in range(count):
    exec(f"def stop_{number}(end):\n while clock() < end: pass", scope := {"clock": time.thread_time})
    spinners.append(scope[f"stop_{number}"])


def stop():
    number = next(numbers, None)
    if number is None:
        return
    frames = []
    frame = sys._current_frames()[threading.get_ident()].f_back
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    seen[f"stop_{number}"] = frames[::-1]
    spinners[number](time.thread_time() + 0.005)


def on_timer(*_):
    stop()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)


def on_call(frame, event, _):
    if event == "call" and random.random() < 0.002:
        stop()


async def fetch(lines, depth):
    await asyncio.sleep(0)
    if depth:
        return await fetch(lines, depth - 1)
    return sorted(tokenize.generate_tokens(iter(lines).__next__), key=lambda token: token.string)


async def fetch_all(lines):
    await asyncio.gather(*(fetch(lines, depth) for depth in range(3)))


def work(profiled):
    with open(argparse.__file__) as file:
        text = file.read()
    lines = ast.unparse(ast.parse(text).body[-3:-1]).splitlines(True)
    sys.setprofile(profiled)
    while len(seen) < count:
        ast.unparse(ast.parse("".join(lines)))
        list(difflib.ndiff(lines[:12], [line.replace("e", "a") for line in lines[:12]]))
        asyncio.run(fetch_all(lines))


threads = [threading.Thread(target=work, args=[on_call]) for _ in range(2)]
open(sys.argv[2], "w").close()
while not os.path.exists(sys.argv[3]):
    time.sleep(0.01)
for thread in threads:
    thread.start()
signal.signal(signal.SIGVTALRM, on_timer)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
work(None)
signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
for thread in threads:
    thread.join()
time.sleep(0.3)
print(json.dumps(seen))
