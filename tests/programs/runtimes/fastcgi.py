# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: fastcgi.py COUNT COMMAND...

Starts a FastCGI server for PHP, which must listen on ./socket, and sends it short requests for
scripts that differ only in a number. All that has the number N is in the file N.php.
"""
import os
import socket
import struct
import subprocess
import sys
import time

SCRIPT = """<?php
class Job@ {
    function inner@($n) { for ($i = 0, $sum = 0; $i < $n; $i++) $sum += $i % 7; return $sum; }
}
function outer@() { return array_map(fn($n) => (new Job@)->inner@($n), [40000, 40000]); }
outer@();
echo "done@";
"""
NUMBERS = [str(n) for n in range(10000, 10008)]
BEGIN, PARAMS, STDIN = 1, 4, 5


def record(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body


def request(number: str) -> bytes:
    fields = {"SCRIPT_FILENAME": os.path.abspath(f"{number}.php"), "REQUEST_METHOD": "GET"}
    body = b"".join(struct.pack(">II", len(name) | 1 << 31, len(value) | 1 << 31) +
                    (name + value).encode() for name, value in fields.items())
    with socket.socket(socket.AF_UNIX) as server:
        server.connect("socket")
        server.sendall(record(BEGIN, struct.pack(">H6x", 1)) + record(PARAMS, body) +
                       record(PARAMS) + record(STDIN))
        return server.makefile("rb").read()


def is_listening() -> bool:
    with socket.socket(socket.AF_UNIX) as server:
        return not server.connect_ex("socket")


def main() -> None:
    for number in NUMBERS:
        with open(f"{number}.php", "w") as script:
            script.write(SCRIPT.replace("@", number))
        # opcache leaves a file alone that has only just been written.
        os.utime(f"{number}.php", (1e9, 1e9))
    with subprocess.Popen(sys.argv[2:], env=os.environ | {"PHP_FCGI_MAX_REQUESTS": "0"}) as server:
        try:
            while server.poll() is None and not is_listening():
                time.sleep(0.02)
            for i in range(int(sys.argv[1])):
                number = NUMBERS[i % len(NUMBERS)]
                answer = request(number)
                if f"done{number}".encode() not in answer:
                    sys.exit(f"the answer was {answer!r}")
        finally:
            server.terminate()


main()
