# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: explore.py history|threads|live URL. Uses the served page, and page.html beside it."""

import sys

from browser import Browser
from read_reports import lines

SPIKE_MS = (1000000800 + 120 * 60) * 1000


def span(browser, key):
    text = browser.value(f"new URLSearchParams(location.hash.slice(1)).get('{key}')")
    return text and [int(ms) for ms in text.split(".")]


def times(limits):
    return [f"{tag}:@{ms / 1000:.3f}" for tag, ms in zip(("since", "until"), limits or [])]


def check_figures(browser, *words):
    rows = [line.split() for line in lines("-l", "-n", "--merge=all", *times(span(browser, "range")), *words)]
    total = sum(int(row[0]) for row in rows)
    assert browser.text("#status").split("; ")[0] == f"{total:,} samples", (browser.text("#status"), total, words)
    shown = {row[-2]: float(row[0][:-1]) for row in browser.rows() if row[0]}
    assert shown.keys() == {row[-1] for row in rows}
    assert all(abs(shown[row[-1]] - float(row[1])) < 0.006 for row in rows)


def history(browser, page):
    browser.open(page)
    check_figures(browser)
    assert browser.text("#apps").split() == ["db", "web"]
    box = browser.box("#timeline")
    browser.mouse("Moved", box["x"] + 0.5, box["y"] + 9)
    assert "db: 177 samples" in browser.text("#tooltip") and "web: 80 samples" in browser.text("#tooltip")
    for facet, value, word in (("app", "web", "app:/bin/web"), ("thread", "worker", "comm:worker"),
                               ("unit", "db.service", "unit:db.service"), ("host", "other", "host:other"),
                               ("container", "ab" * 32, "container:" + "ab" * 6)):
        browser.choose("#" + facet, value)
        check_figures(browser, word)
        browser.choose("#" + facet, "")

    browser.drag_across("#timeline", 0.6, 0.8)
    check_figures(browser)
    browser.click("#compare")
    old = sum(int(line.split()[0]) for line in lines("-l", "-n", *times(span(browser, "old"))))
    assert browser.text("#status").endswith(f"; before, {old:,}") and browser.rows()[0][-2] == "spike"
    chosen = span(browser, "old")
    browser.drag_across("#history", 0, 0.1)
    assert span(browser, "old")[0] < chosen[0]
    browser.click("#compare")
    if not page.startswith("http:"):
        return
    for _ in range(6):
        start, end = span(browser, "shown")
        middle = (SPIKE_MS + 500 - start) / (end - start)
        browser.drag_across("#timeline", max(0, middle - 0.02), min(1, middle + 0.02))
    assert span(browser, "range") == [SPIKE_MS, SPIKE_MS + 1000], span(browser, "range")
    check_figures(browser)


def threads(browser, page):
    browser.open(page)
    labels = browser.value("[...document.querySelectorAll('.track button')].map(b => b.textContent)")
    assert [label.split()[0] for label in labels] == ["worker", "turns"], labels
    # The order of a renamed thread's groups is an accident of the recording, so both are tried.
    for cells in [0, 0, 1, 1000, 1, 0, 9, 9000], [1, 0, 9, 9000, 0, 0, 1, 1000]:
        assert browser.value("""(cells => {
            const groups = ['parent', 'own'].map(thread => ({ event: 0, tid: 7, state: 0, thread })), tracks = {};
            Tracks.prototype.sum.call(tracks, { __proto__: Load.prototype, cells, data: { groups } }, { from: 0, step: 10, n: 1 }, 0, {});
            return tracks.threads.map(({ name, busy }) => [name, busy]);
        })(%s)""" % cells) == [["own", 10]], cells
    assert "running" in browser.text("#states") and "asleep" in browser.text("#states")
    browser.click(".track button")
    assert "Time runs from left to right" in browser.text("#scope")
    # Under load the thread also waits for a CPU, but always within one of these functions.
    order = browser.value("""graph.flame.rows.flat().map(box => [box.x, box.frame.model.name(box.frame.fn)])
        .sort((a, b) => a[0] - b[0]).map(([, name]) => name).filter(name => /^(first|usleep|last)$/.test(name))""")
    assert list(dict.fromkeys(order)) == ["first", "usleep", "last"] and order[-1] == "last", order
    browser.drag_across(".track canvas", 0.3, 0.6)
    rows = lines("-l", "-n", "--wall", "tid:" + labels[0].split()[1], *times(span(browser, "range")))
    # A stretch is rounded by itself in a report, and with the whole profile in a file.
    assert abs(int(browser.text("#status").split()[0].replace(",", "")) - sum(int(row.split()[0]) for row in rows)) < 20
    if page.startswith("http:"):
        browser.open(page, "#search=^work$")
        assert "first();" in browser.text("#code") and "<first>" in browser.text("#code")


def live(browser, page):
    browser.open(page)
    browser.click("#live")
    for _ in range(2):
        shown = browser.text("#status")
        browser.until(f"(text => /\\d samples$/.test(text) && text != {shown!r})"
                      "(document.getElementById('status').innerText)")
    assert "half" in [row[-2] for row in browser.rows()]


with Browser() as chromium:
    globals()[sys.argv[1]](chromium, sys.argv[2])
    if sys.argv[1] != "live":
        globals()[sys.argv[1]](chromium, "page.html")
    assert not chromium.complaints(sys.argv[2]), chromium.complaints(sys.argv[2])
