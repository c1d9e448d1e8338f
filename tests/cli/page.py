# SPDX-License-Identifier: GPL-2.0-or-later
"""Uses the pages that views.bats has written, as a person would."""

from browser import Browser

ROW = 18


def rows(browser):
    return browser.value("[...document.querySelectorAll('#functions tbody tr')]"
                         ".map(row => [...row.cells].map(cell => cell.textContent))")


def at(browser, across, depth):
    box = browser.box("#flame")
    return box["x"] + across * box["width"], box["y"] + (depth + 0.5) * ROW


def tooltip(browser, across, depth):
    browser.mouse("Moved", *at(browser, across, depth))
    return browser.text("#tooltip")


def colour(browser, across, depth):
    return browser.value(f"""(canvas => {{
        const copy = new OffscreenCanvas(1, 1).getContext('2d');
        copy.drawImage(canvas, -Math.round(canvas.width * {across}), {-depth * ROW - 1});
        return [...copy.getImageData(0, 0, 1, 1).data];
    }})(document.getElementById('flame'))""")


def check_zoom(browser):
    assert browser.text("#status") == "13,000 samples"
    assert "parse" in tooltip(browser, 0.1, 3)
    assert "walk" in tooltip(browser, 0.9, 3)
    assert "6,000 samples (46.15%)" in browser.text("#tooltip")
    assert len({tuple(colour(browser, 0.02, depth)) for depth in (3, 4, 5)}) == 3
    browser.drag(at(browser, 0.9, 3), at(browser, 0.9, 3))
    assert "walk" in tooltip(browser, 0.1, 3)
    assert "main" in browser.text("#details")
    browser.open("page.html", browser.value("location.hash"))
    assert "walk" in tooltip(browser, 0.1, 3)
    browser.press("Escape")
    assert "parse" in tooltip(browser, 0.1, 3)


def check_keys(browser):
    for key in "f", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter":
        browser.press(key)
    assert "walk" in tooltip(browser, 0.1, 3)
    browser.press("i")
    assert "vfs_read" in tooltip(browser, 0.99, 1)
    assert "read" in tooltip(browser, 0.99, 2)
    light = browser.value("getComputedStyle(document.body).backgroundColor")
    browser.press("t")
    assert browser.value("getComputedStyle(document.body).backgroundColor") != light


def check_search_and_range(browser):
    browser.open("page.html")
    browser.press("/")
    browser.call("Input.insertText", text="^(walk|read)$")
    assert browser.text("#status") == "matched 7,000 samples (53.85%)"
    assert [row[2] for row in rows(browser)] == ["walk", "read"]
    browser.press("Escape")
    browser.value("document.querySelectorAll('#functions th button')[1].click()")
    assert rows(browser)[0][1:3] == ["100.00%", "main"]
    box = browser.box("#timeline")
    browser.drag((box["x"] + box["width"] / 2, box["y"] + 9), (box["right"] - 1, box["y"] + 9))
    assert browser.text("#status") == "7,000 samples"


def check_comparison(browser):
    browser.open("compared.html")
    assert rows(browser)[0][1] == "+16.15" and rows(browser)[0][4] == "walk"
    assert "within sampling noise" in tooltip(browser, 0.5, 2)
    grown, shrunk = colour(browser, 0.9, 3), colour(browser, 0.2, 3)
    assert grown[0] > grown[2] and shrunk[2] > shrunk[0]


with Browser() as chromium:
    chromium.open("page.html")
    check_zoom(chromium)
    check_keys(chromium)
    check_search_and_range(chromium)
    check_comparison(chromium)
    chromium.open("odd.html")
    assert rows(chromium)[0][2] == '</script><img src=x onerror=alert(1)><!--"\\&\\x01'
    chromium.open("real.html", "#search=half")
    assert "SPINNER(half, 1)" in chromium.text("#details")
    assert "(%rsp)" in chromium.text("#details")
    assert not chromium.complaints(), chromium.complaints()
