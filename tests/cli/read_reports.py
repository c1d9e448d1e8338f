# SPDX-License-Identifier: GPL-2.0-or-later
"""Parses each view and format of opreport, for names that hold no blank."""

import gzip
import json
import re
import subprocess
from collections import Counter, defaultdict, namedtuple
from xml.etree import ElementTree

# "image" is a path, and "build" its build ID. Generated code has an "app" and no "address".
Function = namedtuple("Function", "image build name address app")


def opreport(*words):
    return subprocess.run(["opreport", *words], check=True, capture_output=True).stdout


def lines(*words):
    return opreport(*words).decode().splitlines()


def read_json(words):
    """Returns the document, its functions, and the value of each (thread, stack)."""
    data = json.loads(opreport("--format=json", *words))
    functions = [Function(f["image"], f["build_id"], f["name"], int(f.get("address", "0"), 16),
                          f.get("app")) for f in data["functions"]]
    assert len(set(functions)) == len(functions), "a function is listed twice"
    stacks = Counter()
    for stack in data["stacks"]:
        stacks[stack["thread"], tuple(functions[i] for i in stack["frames"])] += stack["value"][0]
    return data, functions, stacks


def read_table(words):
    """Returns the rows of -l, -d, -c or --children. Each has the indented lines that follow it."""
    text = lines("-f", "-w", *words)
    start = next(i for i, line in enumerate(text) if line.startswith("vma"))
    titles = re.sub(r" (name|%(?= +samples))", "_", text[start]).split()
    rows = []
    for line in text[start + 1:]:
        if not line.startswith((" ", "-")):
            rows.append({**dict(zip(titles, line.split(), strict=True)), "under": []})
        elif rows and line.startswith(" "):
            rows[-1]["under"].append(line.split())
    return rows


def read_summary(words):
    """Returns the value of each program."""
    rows = [line.split() for line in lines("-n", "-f", *words) if not line.startswith("\t")]
    return Counter({row[2]: int(row[0]) for row in rows})


def read_timeline(words):
    """Returns the value of each (time, program)."""
    rows = map(str.split, lines("--timeline", "--interval=1s", "-t0", "-n", "-f", *words))
    return Counter({(row[0], row[-1]): int(row[1]) for row in rows})


def read_tree(words):
    """Returns the value of each path of (image, name), less that of the paths that extend it."""
    values, path = Counter(), ()
    for line in lines("-n", "-f", "-t0", *words):
        total, indent, name, image = re.fullmatch(
            r"(\d+) +\S+% +\S+  ( *)(\S+)(?:  (\S+))?", line).groups("[none]")
        path = (*path[:len(indent)], (image if image in ("[jit]", "[none]") else image[1:-1], name))
        values[path] += int(total)
        if indent:
            values[path[:-1]] -= int(total)
    return values


def read_folded(words):
    """Returns the value of each (thread, names)."""
    rows = (line.replace("_[k]", "").rsplit(" ", 1) for line in lines("--format=folded", *words))
    values = Counter()
    for stack, value in rows:
        thread, *names = stack.split(";")
        values[thread, tuple(names)] += int(value)
    return values


def read_xml(words):
    """Returns a row like read_table()'s for each symbol in each image and program."""
    root = ElementTree.fromstring(opreport("--xml", *words))
    symbols = {symbol.get("id"): symbol for symbol in root.iter("symboldata")}
    return [{"app_": binary.get("name"), "image_": image.get("name"),
             "symbol_": symbols[symbol.get("idref")].get("name"),
             "vma": symbols[symbol.get("idref")].get("startingaddr"),
             "samples": symbol.findtext("count", "0")}
            for binary in root.findall("binary") for image in [binary, *binary.findall("module")]
            for symbol in image.findall("symbol")]


def read_callgrind(words):
    """Returns each function number's (object, file, name), its own cost, and its calls' costs."""
    names, now = {}, {}
    places, costs, calls = {}, Counter(), defaultdict(Counter)
    in_call = False
    for line in lines("--format=callgrind", *words):
        if match := re.fullmatch(r"(c?)(ob|fl|fi|fn)=\((\d+)\)(?: (.*))?", line):
            called, kind, number = match[1], match[2].replace("fi", "fl"), match[3]
            now[called + kind] = names.setdefault((kind, number), match[4])
            if kind == "fn":
                place = tuple(now[called + key] for key in ("ob", "fl", "fn"))
                assert places.setdefault(number, place) == place, f"fn=({number}) is two functions"
                now[called + "number"] = number
        elif line.startswith("calls="):
            in_call = True
        elif line[:1].isdigit():
            if in_call:
                calls[now["number"]][now["cnumber"]] += int(line.split()[1])
            else:
                costs[now["number"]] += int(line.split()[1])
            in_call = False
    return places, costs, calls


def varints(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield number
            number = shift = 0


def message(data):
    """Returns the values of each field of a protobuf message, by the field's number."""
    fields, stream = defaultdict(list), iter(data)
    numbers = varints(stream)
    for key in numbers:
        value = next(numbers)
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 else value)
    return fields


def read_pprof_totals(words):
    """Returns the sum of each "type/unit" of value."""
    profile = message(gzip.decompress(opreport("--format=pprof", *words)))
    names = [b"/".join(profile[6][kind[field][0]] for field in (1, 2)).decode()
             for kind in map(message, profile[1])]
    values = [varints(sample[2][0]) for sample in map(message, profile[2])]
    return dict(zip(names, map(sum, zip(*values))))


def read_pprof(words):
    """Returns the value of each (thread, stack). The addresses are those that were sampled."""
    profile = message(gzip.decompress(opreport("--format=pprof", *words)))
    strings = [text.decode() for text in profile[6]]
    mappings, locations, functions = ({entry[1][0]: entry for entry in map(message, profile[field])}
                                      for field in (3, 4, 5))

    def frame(location, app):
        name = strings[functions[message(location[4][0])[1][0]][2][0]]
        if not location[2]:
            return Function("[none]", None, name, 0, None)
        mapping = mappings[location[2][0]]
        image, build = strings[mapping[5][0]], strings[mapping[6][0]] if mapping[6] else None
        assert mapping[2][0] <= location[3][0] < mapping[3][0], "an address is outside its mapping"
        if image == "[jit]":
            return Function(image, build, name, 0, app)
        return Function(image, build, name, location[3][0], None)

    stacks = Counter()
    for sample in map(message, profile[2]):
        labels = {strings[label[1][0]]: strings[label[2][0]] for label in map(message, sample[3])}
        stack = [frame(locations[i], labels["app"]) for i in varints(sample[1][0])]
        stacks[labels["thread"], tuple(reversed(stack))] += next(varints(sample[2][0]))
    return stacks


def read_page(words):
    """Runs the page's own model. Returns [image, name, self, total] rows, and each program's sum."""
    page = opreport("--format=html", *words).decode()
    data = re.search(r'<script id="profile"[^>]*>(.*?)</script>', page, re.DOTALL)[1]
    script = page[page.index("const FACETS"):page.index("class Frame")] + f"""
        const [data] = ({data}).profiles, model = new Model(data), apps = {{}};
        for (const {{ app }} of data.groups) {{
            model.select({{ event: 0, filter: {{ app }} }});
            apps[app] = model.whole[0];
        }}
        model.select({{ event: 0, filter: {{}} }});
        model.narrow(null);
        const {{ self, total }} = model.functions[0];
        console.log(JSON.stringify([[...model.names.keys()]
            .filter(fn => total[fn] && model.image(fn).kind !== 'thread')
            .map(fn => [model.image(fn).name, model.name(fn), self[fn], total[fn]]), apps]));"""
    return json.loads(subprocess.run(["node"], input=script.encode(), check=True,
                                     stdout=subprocess.PIPE).stdout)
