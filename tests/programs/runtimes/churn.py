# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: churn.py SECONDS

Makes and drops functions, objects and threads without end. All calls are very short, and only
from_N calls to_N, both in the file made_N.py.
"""
import itertools
import sys
import threading
import time

SOURCE = """
def to_{n}(x{more}):
    return [x, {{x: x}}]
def by_{n}(x):
    yield to_{n}(x)
def from_{n}(x):
    to_{n}(x)
    for _ in by_{n}(x): pass
    return list(map(to_{n}, (x, x)))
"""
numbers = itertools.count()
end = time.process_time() + float(sys.argv[1])


def make():
    n = next(numbers)
    scope = {}
    more = "".join(f", unused{i}=0" for i in range(n % 4))
    exec(compile(SOURCE.format(n=n, more=more), f"made_{n}.py", "exec"), scope)
    return scope, scope[f"from_{n}"]


def run():
    made = [make() for _ in range(3)]
    for i in range(8000):
        for _, function in made:
            function(i)
    for scope, _ in made:
        scope.clear()


while time.process_time() < end:
    threads = [threading.Thread(target=run) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
