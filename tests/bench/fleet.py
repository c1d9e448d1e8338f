# SPDX-License-Identifier: GPL-2.0-or-later
"""A fleet of 100 hosts on two shards: its reports, its sender, and its bytes."""
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench, Run, ratio, spread
from history import DAY, record
from workloads import tree_bytes

LIGHT_PERCENT = 3


def cpu_seconds(pid: int | str) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Meter:
    """Passes connections on to a server, and counts what goes there."""

    def __init__(self, url: str) -> None:
        self.port, self.bytes, self.inserts = int(url.rsplit(":", 1)[1]), 0, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            client = self.listener.accept()[0]
            server = socket.create_connection(("127.0.0.1", self.port))
            for ends in (client, server, True), (server, client, False):
                threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source: socket.socket, target: socket.socket, counted: bool) -> None:
        try:
            while data := source.recv(1 << 16):
                self.bytes += len(data) * counted
                self.inserts += data.count(b"insert_distributed_sync") * counted
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            pass


class Fleet:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.dir = bench, bench.scratch / "fleet"
        self.url = self.script("start")
        self.hosts = 100 if bench.rounds > 1 else 10
        self.end = int(time.time()) // DAY * DAY
        self.env = {"HOME": str(bench.scratch), "XDG_CACHE_HOME": "", "XDG_STATE_HOME": ""}

    def script(self, *words: str) -> str:
        env = {"OPROF_FLEET_DIR": str(self.dir), "OPROF_BUILD": str(self.bench.build)}
        return self.bench.run([self.bench.source / "scripts/fleet", *words], env=env).stdout.strip()

    def on_shards(self, statement: str) -> list[str]:
        return [urllib.request.urlopen(self.script("url", node), statement.encode()).read().decode()
                for node in ("1-1", "2-1")]

    def stored(self, database: str, table: str = "%") -> int:
        return sum(map(int, self.on_shards("SELECT sum(bytes_on_disk) FROM system.parts WHERE active "
                                           f"AND database = '{database}' AND table LIKE '{table}'")))

    def cpu_seconds(self) -> float:
        return sum(cpu_seconds(path.read_text().strip()) for path in self.dir.glob("*/pid"))

    def settle(self) -> None:
        """Waits for the merges that the servers choose to make."""
        quiet = 0
        while quiet < 5:
            time.sleep(1)
            quiet = quiet + 1 if self.on_shards("SELECT count() FROM system.merges") == ["0\n"] * 2 else 0

    def create(self, database: str) -> str:
        url = f"{self.url}?database={database}"
        self.bench.run(["opsend", f"--to={url}", "--init", "--cluster=oprof"])
        return url

    def generate(self, name: str, host: int, segments: int, percent: int) -> Path:
        session = self.bench.scratch / name / "samples" / str(host)
        session.parent.mkdir(parents=True, exist_ok=True)
        self.bench.run([self.bench.build / "tests/bench/hosts", "real/samples/current", session,
                        *map(str, (host, self.end, segments, percent))])
        return session

    def send(self, url: str, name: str, host: int) -> None:
        self.bench.run(["opsend", f"--to={url}", f"--session-dir={name}", f"--session={host}", "--once"],
                       env=self.env)

    def for_hosts(self, job: Callable[[int], object]) -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(job, range(self.hosts)))

    def report(self, *words: str) -> Run:
        return self.bench.run(["opreport", *words], env=self.env)


def live(fleet: Fleet) -> None:
    bench, seconds = fleet.bench, 600 if fleet.bench.rounds > 1 else 60
    meter = Meter(fleet.url)
    with subprocess.Popen(["opsend", f"--to={meter.url}", "--session-dir=real"], cwd=bench.scratch,
                          env={**os.environ, **fleet.env}, stderr=subprocess.DEVNULL) as sender:
        try:
            stats = record(bench, "real", seconds, [0])
            time.sleep(31)
            used = cpu_seconds(sender.pid)
            peak = Path(f"/proc/{sender.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        finally:
            sender.terminate()
    if fleet.report(f"--fleet={fleet.url}", "--format=folded").stdout != \
            fleet.report("--session-dir=real", "--format=folded").stdout:
        raise RuntimeError("the fleet lacks some of the session")
    fleet.settle()
    scale = DAY / seconds / 1e6
    bench.table(f"Following {seconds} s of one busy CPU at 97 Hz; bytes are scaled to a day",
                ["Against the daemon's CPU time", "Memory, MB", "Inserts a minute", "The store, MB",
                 "On the wire, MB", "Commits, MB", "Stacks, MB", "All in the server, MB"],
                [[f"{used / stats['daemon_cpu_ns'] * 1e9:.3f}", f"{int(peak) / 1e3:.0f}",
                  f"{meter.inserts * 60 / seconds:.1f}",
                  *(f"{size * scale:.0f}" for size in (
                      tree_bytes(bench.scratch / "real/samples/current"), meter.bytes,
                      fleet.stored("oprof", "commits%"), fleet.stored("oprof", "stacks%"),
                      fleet.stored("oprof")))]])


def compare(fleet: Fleet, title: str, views: list[str], sides: dict[str, list[str]], rounds: int) -> None:
    """Times each view on two sides, which must give the same report."""
    rows = []
    for view in views:
        runs: dict[str, list[Run]] = defaultdict(list)
        for _ in range(rounds):
            for name, words in sides.items():
                runs[name].append(fleet.report(view, *words))
        if len({run.stdout for side in runs.values() for run in side}) != 1:
            raise RuntimeError(f"{view} differs")
        first, second = ([run.seconds for run in side] for side in runs.values())
        rows.append([view, spread(first, 1e3, 0), spread(second, 1e3, 0), f"{ratio(first, second):.2f}x",
                     *(f"{max(run.peak_bytes for run in side) / 1e6:.0f}" for side in runs.values())])
    fleet.bench.table(title, ["", *(f"{name}, ms" for name in sides), "Ratio",
                              *(f"{name}, MB" for name in sides)], rows)


def hour(fleet: Fleet) -> None:
    url, meter = fleet.create("hour"), Meter(fleet.url)
    fleet.create("small")
    fleet.for_hosts(lambda host: fleet.generate("hour", host, 8, 100))
    fleet.for_hosts(lambda host: fleet.generate("small", host, 1, 1))
    start = fleet.cpu_seconds()
    fleet.for_hosts(lambda host: fleet.send(meter.url + "?database=small", "small", host))
    fleet.settle()
    small = fleet.cpu_seconds()
    fleet.for_hosts(lambda host: fleet.send(url, "hour", host))
    fleet.settle()
    samples = int(fleet.report(f"--fleet={url}", "--stats").stdout.split()[1])
    fleet.bench.table("The servers' and ZooKeeper's CPU time, with merges, and their disk",
                      ["A small insert, ms", "A sample, µs", "A sample, bytes"],
                      [[f"{(small - start) / meter.inserts * 1e3:.1f}",
                        f"{(fleet.cpu_seconds() - small) / samples * 1e6:.1f}",
                        f"{fleet.stored('hour') / samples:.1f}"]])
    window = [f"since:@{fleet.end - 4217}", f"until:@{fleet.end - 617}"]
    sides = {"On disk": ["--session-dir=hour", "session:" + ",".join(map(str, range(fleet.hosts))), *window],
             "Fleet": [f"--fleet={url}", *window]}
    title = f"An hour of {fleet.hosts} hosts with one busy CPU each"
    compare(fleet, title, ["-l", "--timeline"], sides, fleet.bench.rounds)
    compare(fleet, title + ", once", ["--by=host", "--format=folded"], sides, 1)
    shutil.rmtree(fleet.bench.scratch / "hour")


def day(fleet: Fleet) -> None:
    whole, alone = fleet.create("day"), fleet.create("alone")

    def send(host: int) -> None:
        session = fleet.generate("day", host, 144, LIGHT_PERCENT)
        fleet.send(whole, "day", host)
        for number, segment in enumerate(sorted(session.iterdir())):
            if number not in (72, 73):
                shutil.rmtree(segment)
        fleet.send(alone, "day", host)

    fleet.for_hosts(send)
    fleet.settle()
    window = [f"since:@{fleet.end - 72 * 600}", f"until:@{fleet.end - 71 * 600}"]
    compare(fleet, f"Ten minutes of {fleet.hosts} hosts at {LIGHT_PERCENT}% of a CPU", ["-l", "--timeline"],
            {"Out of a day": [f"--fleet={whole}", *window], "Alone": [f"--fleet={alone}", *window]},
            3 * fleet.bench.rounds)


def run(bench: Bench) -> None:
    fleet = Fleet(bench)
    try:
        live(fleet)
        hour(fleet)
        day(fleet)
    finally:
        fleet.script("erase")
