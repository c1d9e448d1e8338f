# SPDX-License-Identifier: GPL-2.0-or-later
"""STOPS=N ANSWER=PATH gdb -nx -batch -x ask_gdb.py --args COMMAND...

Stops the command at N arbitrary instructions, and compares the unwinder's frames with gdb's.
Prints the stacks that differ, then the counts.
"""
import collections
import os
import random
import signal
import subprocess
import threading

import gdb

STACK_MAX = 256 << 10
STEPS_PER_INTERRUPT = 8
STEPS_TO_RETURN = 20000
REGISTERS = {8: "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split(),
             4: "eax edx ecx ebx esi edi ebp esp".split() + [None] * 8 + ["eip"]}
if os.uname().machine == "aarch64":
    REGISTERS = {8: [f"x{number}" for number in range(31)] + ["sp", "pc"]}
SETTINGS = ["debuginfod enabled off", "debug-file-directory /nonexistent", "auto-load off",
            "backtrace past-main on", "backtrace past-entry on", "disable-randomization off",
            "startup-with-shell on", "print thread-events off", "suppress-cli-notifications on"]


def mappings(tid):
    with open(f"/proc/{tid}/maps", encoding="utf-8") as maps:
        for line in maps:
            span, mode, offset, *rest = line.split()
            start, end = (int(part, 16) for part in span.split("-"))
            yield start, end, "x" in mode, int(offset, 16), rest[-1]


def our_stack(unwinder, tid, maps):
    frame = gdb.newest_frame()
    word = 8 if "64" in frame.architecture().name() else 4
    registers = [int(frame.read_register(name)) % (1 << 8 * word) if name else 0
                 for name in REGISTERS[word]]
    sp = int(frame.read_register("sp")) % (1 << 8 * word)
    size = next((min(end - sp, STACK_MAX) for start, end, *_ in maps if start <= sp < end), 0)
    unwinder.stdin.write(" ".join(map(str, [tid, word, size, *registers])).encode() + b"\n")
    unwinder.stdin.write(gdb.selected_inferior().read_memory(sp, size) if size else b"")
    unwinder.stdin.flush()
    end, *addresses = unwinder.stdout.readline().decode().split()
    return end, [int(address) for address in addresses]


def gdb_stack(maps):
    """Real frames only, and only as far as they are code: gdb walks on past a program's entry."""
    addresses = []
    frame, is_exact = gdb.newest_frame(), True
    while frame and any(runs and start <= frame.pc() <= end for start, end, runs, *_ in maps):
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            is_signal = frame.type() == gdb.SIGTRAMP_FRAME
            addresses.append(frame.pc() - (not is_exact and not is_signal))
            is_exact = is_signal
        try:
            frame = frame.older()
        except gdb.error:
            break
    return addresses


def describe(addresses, maps):
    return " ".join(next((f"{path}+{address - start + offset:#x}"
                          for start, end, _, offset, path in maps if start <= address < end),
                         hex(address)) for address in addresses)


def is_confirmed(ours, maps):
    """gdb guesses where there is no FDE. Step until the program's returns show who is right."""
    for _ in range(STEPS_TO_RETURN):
        if len(ours) < 2 or not gdb.selected_inferior().pid:
            break
        gdb.execute("stepi", to_string=True)
        if gdb.newest_frame().pc() == ours[1] + 1:
            ours = ours[1:]
            if gdb_stack(maps)[1:] == ours[1:]:
                return True
    return False


def compare(unwinder, counts):
    tid = gdb.selected_thread().ptid[1]
    maps = list(mappings(tid))
    end, ours = our_stack(unwinder, tid, maps)
    theirs = gdb_stack(maps)
    counts["callers"] += len(theirs[1:])
    counts["matched"] += sum(a == b for a, b in zip(ours[1:], theirs[1:]))
    if ours == theirs and end == "complete":
        return "same"
    if end != "complete" and ours == theirs[:len(ours)]:
        verdict = "early"
    else:
        verdict = "better" if is_confirmed(ours, maps) else "wrong"
    print(f"{verdict} ({end}): {describe(ours, maps)}\n\tgdb: {describe(theirs, maps)}")
    return verdict


def advance(stop, chance):
    """Timers favour slow instructions, so most stops are a few steps past an interrupt."""
    if not gdb.selected_inferior().pid:
        gdb.execute("tbreak __libc_start_main", to_string=True)
        gdb.execute("run", to_string=True)
    elif stop % STEPS_PER_INTERRUPT:
        gdb.execute(f"stepi {chance.randint(1, 3)}", to_string=True)
    else:
        timer = threading.Timer(chance.uniform(0.001, 0.004), interrupt,
                                [gdb.selected_inferior().pid])
        timer.start()
        gdb.execute("continue", to_string=True)
        timer.join()


def interrupt(pid):
    try:
        os.kill(pid, signal.SIGURG)
    except ProcessLookupError:
        pass


def main():
    for setting in [*SETTINGS, "breakpoint pending on"]:
        gdb.execute(f"set {setting}")
    gdb.execute("handle SIGURG stop nopass", to_string=True)
    counts, chance = collections.Counter(), random.Random(1)
    with subprocess.Popen([os.environ["ANSWER"]], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as unwinder:
        while counts["stops"] < int(os.environ["STOPS"]):
            advance(counts["stops"], chance)
            if gdb.selected_inferior().pid:
                counts.update(["stops", compare(unwinder, counts)])
        gdb.execute("kill", to_string=True)
    for name in ("stops", "early", "better", "wrong", "callers", "matched"):
        print(name, counts[name])


main()
