# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: judge_calls.py [--drop-frames] SESSION

Checks every caller and callee in a session's stacks against the instruction before the return
address. It knows the code through binutils alone. Prints each false pair, then the counts.
With --drop-frames it first takes the leaf's caller out of every stack, to show that it can fail.
"""
import bisect
import collections
import functools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from read_store import Frame, Image, read_session

FILE, VDSO = 1, 2
VERDICTS = ["direct", "tail_call", "indirect_call", "indirect_jump", "trampoline", "unchecked", "false"]
SIGRETURN = b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
START_CONTEXT = b"\x48\x89\xdc"  # where the function given to makecontext() returns
FIBER_FINISH = b"\x48\x31\xff\xe8"  # where the function given to Boost's make_fcontext() returns
PREFIXES = r"(?:(?:bnd|notrack|addr32|data16|cs|ds|rex\.W|repz) )*"
BRANCH = re.compile(rf" *(\w+):\t([0-9a-f ]+)\t{PREFIXES}(\w+) *(.*)")
BRANCHES = "call|j[a-z]+|ret|ud2|hlt|int3"
IS_ARM64 = os.uname().machine == "aarch64"
LANDING_PAD = 4 * IS_ARM64  # the bytes that may come before a trampoline's code
if IS_ARM64:
    SIGRETURN = bytes.fromhex("681180d2 010000d4")
    START_CONTEXT = bytes.fromhex("e00313aa")
    FIBER_FINISH = bytes.fromhex("000080d2")
    BRANCH = re.compile(r" *(\w+):\t(\w+) \t([\w.]+)\t?(?:[wx]\d+, (?:#\w+, )?)?([^/\n]*?) *(?://.*)?$")
    BRANCHES = r"bl?r?(a[ab]z?)?|b\.[a-z]+|[ct]bn?z|ret(a[ab])?|udf|brk"
# A compiler takes minutes to disassemble, so $BRANCH_CACHE may name a directory to keep the result in.
DISASSEMBLE = f"""branches() {{ objdump -dw "$1" | LC_ALL=C grep -E "[\t ]({BRANCHES})([\t ]|$)"; }}
[ -n "$BRANCH_CACHE" ] || {{ branches "$1"; exit; }}
kept=$BRANCH_CACHE/$(sha1sum <"$1" | cut -c1-40)
[ -e "$kept" ] || {{ mkdir -p "$BRANCH_CACHE" && branches "$1" >"$kept.new" && mv "$kept.new" "$kept"; }}
cat "$kept"
"""
Target = int | str | None  # an address, a dynamic symbol, or unknown


def lines(command: str, path: str) -> Iterator[str]:
    with subprocess.Popen(["sh", "-c", command, "sh", path], stdout=subprocess.PIPE, text=True,
                          errors="replace") as child:
        assert child.stdout
        yield from child.stdout


def as_x86(mnemonic: str) -> str:
    if mnemonic.startswith("bl"):
        return "call"
    if re.match(r"b\.|[ct]b", mnemonic):
        return "jcc"
    return "jmp" if mnemonic[0] == "b" and mnemonic != "brk" else mnemonic


class Binary:
    def __init__(self, path: str) -> None:
        self.path = path
        self.exports: dict[str, list[int | None]] = collections.defaultdict(list)
        ends = {int(start, 16): int(end, 16) for line in
                lines('readelf -wN -wf "$1" | grep " FDE "', path)
                for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", line)}
        for line in lines('readelf -Ws "$1" | grep -E " I?FUNC "', path):
            _, value, _, kind, binding, _, section, name, *_ = *line.split(), ""
            if section != "UND":
                ends.setdefault(int(value, 16), 0)
                if binding != "LOCAL":
                    self.exports[name.split("@")[0]].append(int(value, 16) if kind == "FUNC" else None)
        # A function is an FDE's range, or else reaches from a symbol or an FDE's end to the next.
        self.starts, covered = [0], 0
        for start in sorted(ends):
            if start >= covered:
                covered = ends[start]
                self.starts += [start, covered] if covered else [start]
        self.starts = sorted(set(self.starts))
        self.calls: dict[int, Target] = {}
        self.exits: dict[int, set[Target]] = collections.defaultdict(set)
        self.stubs: dict[int, str] = {}
        self.plts = [range(int(start, 16), int(start, 16) + int(size, 16))
                     for line in lines('readelf -WS "$1"', path)
                     for start, size in re.findall(r" \.plt\S* +\w+ +(\w+) \w+ (\w+)", line)]
        stops = self.read_branches()
        for start, end in ends.items():
            if end and end not in stops:
                self.exits[self.function(start)].add(end)

    def function(self, address: int) -> int:
        return self.starts[bisect.bisect(self.starts, address) - 1]

    def is_on_way_to(self, address: int, names: set[str]) -> bool:
        """Whether a call of one of these symbols passes this address: in a PLT, or to be bound."""
        if not any(address in plt for plt in self.plts):
            return bool(names) and Path(self.path).name.startswith("ld-linux")
        stub = self.stubs.get(address & ~7) or self.stubs.get(address & ~15)
        return stub in names if stub else bool(names)

    def read_branches(self) -> set[int]:
        """Returns the ends of the instructions with which a function may end."""
        stops = set()
        for line in lines(DISASSEMBLE, self.path):
            if not (match := BRANCH.match(line)):
                continue
            address, mnemonic, operand = int(match[1], 16), match[3], match[4]
            end = address + len(match[2].replace(" ", "")) // 2
            if IS_ARM64:
                mnemonic = as_x86(mnemonic)
            if mnemonic == "jmp" or mnemonic[0] != "j":
                stops.add(end)
            if mnemonic != "call" and mnemonic[0] != "j":
                continue
            target: Target = None
            if named := re.search(r"<([^@+>*]+)@(plt|(?<=@)[^+>@]+(?<!plt))>$", operand):
                is_slot = named[2] == "plt" or (operand[0] == "*" and named[2] != "Base")
                target = named[1] if is_slot else None
                if named[2] == "plt":
                    self.stubs[int(operand.split()[0], 16)] = named[1]
            if target is None and (direct := re.match(r"(?:0x)?([0-9a-f]+)\b", operand)):
                target = int(direct[1], 16)
            if mnemonic == "call":
                self.calls[end] = target
            elif not isinstance(target, int) or self.function(target) != self.function(address):
                self.exits[self.function(address)].add(target)
        return stops


@functools.cache
def binary_at(path: str) -> Binary | None:
    return Binary(path) if Path(path).is_file() else None


def binary_of(image: Image) -> Binary | None:
    return binary_at(str(image.fields[6])) if image.fields.get(1) == FILE else None


def address_of(frame: Frame) -> int:
    image, offset = frame
    return next((offset - start + address for start, address, size in image.loads
                 if 0 <= offset - start < size), offset)


def is_near(frame: Frame, code: bytes) -> bool:
    image, offset = frame
    if not binary_of(image):
        return False
    with open(str(image.fields[6]), "rb") as file:
        file.seek(max(offset - len(code), 0))
        return code in file.read(2 * len(code) + LANDING_PAD)


class Judge:
    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self.false_pairs: collections.Counter[str] = collections.Counter()

    @staticmethod
    def resolve(binary: Binary, target: Target, loaded: set[Binary]) -> list[tuple[Binary, int] | None]:
        """The functions that a target may be. None stands for any, as an ifunc may."""
        if isinstance(target, int):
            return [(binary, binary.function(target))]
        return [None if address is None else (other, other.function(address))
                for other in loaded for address in other.exports.get(target or "", [])] or [None]

    def follow(self, binary: Binary, target: Target, callee: Frame, loaded: set[Binary]) -> str:
        callee_binary = binary_of(callee[0])
        goal = callee_binary and (callee_binary, callee_binary.function(address_of(callee)))
        todo = self.resolve(binary, target, loaded)
        if goal and goal in todo:
            return "direct"
        if None in todo:
            return "indirect_call"
        seen, targets = set(todo), {target}
        while todo:
            if at := todo.pop():
                for exit_to in at[0].exits.get(at[1], ()):
                    new = set(self.resolve(at[0], exit_to, loaded)) - seen
                    targets.add(exit_to)
                    seen |= new
                    todo += new
            if goal and goal in seen:
                return "tail_call"
        names = {name for name in targets if isinstance(name, str)}
        if callee_binary and callee_binary.is_on_way_to(address_of(callee), names):
            return "tail_call"
        return "indirect_jump" if None in seen else "false"

    def verdict(self, caller: Frame, callee: Frame, loaded: set[Binary]) -> str:
        binary, returns_to = binary_of(caller[0]), address_of(caller) + 1
        if not binary or callee[0].fields.get(1, 0) not in (FILE, VDSO, 3):
            return "unchecked"
        verdict = "false"
        if returns_to in binary.calls:
            verdict = self.follow(binary, binary.calls[returns_to], callee, loaded)
        if verdict == "false" and (is_near(caller, SIGRETURN) or is_near(callee, SIGRETURN) or
                                   is_near(caller, START_CONTEXT) or is_near(caller, FIBER_FINISH)):
            return "trampoline"
        # The vDSO has no file to read.
        if verdict == "false" and callee[0].name_at(callee[1]) == "__kernel_rt_sigreturn":
            return "trampoline"
        return verdict

    def read(self, session: Path, drop_frames: bool = False) -> None:
        pairs: collections.Counter[tuple[Frame, Frame]] = collections.Counter()
        images: set[Image] = set()
        for context, frames, count in read_session(session):
            self.counts["samples"] += count
            self.counts["complete"] += count * (context.get(7) == 1)
            images.update(image for image, _ in frames)
            if drop_frames and len(frames) > 2:
                del frames[-2]
            for pair in zip(frames, frames[1:]):
                pairs[pair] += count
        loaded = {binary for image in images if (binary := binary_of(image))}
        for pair, count in pairs.items():
            verdict = self.verdict(*pair, loaded)
            self.counts["pairs"] += count
            self.counts[verdict] += count
            if verdict == "false":
                self.false_pairs[" > ".join(
                    f"{frame[0].fields[6]}:{address_of(frame):#x} {frame[0].name_at(frame[1])}"
                    for frame in pair)] += count


def main() -> None:
    judge = Judge()
    judge.read(Path(sys.argv[-1]), "--drop-frames" in sys.argv)
    for pair, count in judge.false_pairs.most_common(40):
        print(f"{count} times: {pair}")
    for name in ["samples", "complete", "pairs", *VERDICTS]:
        print(name, judge.counts[name])


if __name__ == "__main__":
    main()
