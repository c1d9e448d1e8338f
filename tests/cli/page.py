# SPDX-License-Identifier: GPL-2.0-or-later
"""Uses the pages that page.bats has written, as a person would."""

from browser import Browser

ROW = 18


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


def names(browser):
    return [row[-2] for row in browser.rows()]


def search(browser, text):
    browser.value("document.activeElement.blur()")
    browser.press("/")
    browser.call("Input.insertText", text=text)
    return browser.text("#status")


def fragment(browser):
    return browser.value("Object.fromEntries(new URLSearchParams(location.hash.slice(1)))")


def is_focused(browser, selector):
    return browser.value(f"document.activeElement.matches('{selector}')")


def check_zoom(browser):
    assert browser.text("#status") == "13,000 samples"
    assert "parse" in tooltip(browser, 0.1, 3)
    assert "walk" in tooltip(browser, 0.9, 3)
    assert "6,000 samples (46.15%)" in browser.text("#tooltip")
    assert len({tuple(colour(browser, 0.02, depth)) for depth in (3, 4, 5)}) == 3
    browser.drag(at(browser, 0.9, 3), at(browser, 0.9, 3))
    assert "walk" in tooltip(browser, 0.1, 3)
    assert "main" in browser.text("#details")
    assert sorted(names(browser)) == ["main", "walk"] and "walk" in browser.text("#scope")
    assert search(browser, "a") == "matched 6,000 samples (46.15%) within the zoom"
    browser.press("Escape")
    assert "zoom" in fragment(browser) and "search" not in fragment(browser)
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


def check_pointer(browser):
    for clicks in 1, 2:
        browser.drag(at(browser, 0.52, 3), at(browser, 0.52, 3), clicks=clicks)
    assert fragment(browser)["zoom"].count(".") == 2
    browser.press("Escape")
    assert "(100.00%)" in tooltip(browser, 0.1, 2) and "13,000" in browser.text("#tooltip")
    browser.press("i")
    assert "13,000" not in browser.text("#tooltip") and "6,000" in browser.text("#tooltip")
    browser.press("i")

    pixels = "document.getElementById('flame').toDataURL()"
    before = browser.value(pixels)
    browser.click("#functions tbody tr:nth-child(3)")
    assert browser.value(pixels) != before


def check_search(browser):
    assert search(browser, "^(walk|read)$") == "matched 7,000 samples (53.85%)"
    assert names(browser) == ["walk", "read"]
    browser.open("names.html")
    for text, status in ("[truncated]", "matched 10 samples (0.99%)"), ("[sleep]", "matched 0 samples (0.00%)"), \
            ("operator()", "matched 1 sample (0.10%)"), (".*.*.*.*.*zz", "matched 0 samples (0.00%)"):
        assert search(browser, text) == status, (text, browser.text("#status"))
    assert "not a valid regular expression" in search(browser, "a(b")
    search(browser, "operator()")
    browser.press("Enter")
    assert "frame 1 of 1" in browser.text("#status") and "operator()" in browser.text("#tooltip")


def check_inverted(browser):
    """Here a third of the samples are in leaves that are each too narrow to draw."""
    browser.open("narrow.html", "#invert=1")
    assert all(colour(browser, across, 1)[3] for across in (0.1, 0.7, 0.99))
    assert "narrow frames" in tooltip(browser, 0.9, 1)


def check_range_and_reset(browser):
    browser.value("document.querySelectorAll('#functions th button')[1].click()")
    assert browser.rows()[0][1:3] == ["100.00%", "main"]
    browser.drag_across("#timeline", 0.5, 1)
    assert browser.text("#status") == "7,000 samples"
    browser.click("#compare")
    assert browser.text("#status") == "7,000 samples; before, 6,000"
    browser.choose("#app", "app")
    browser.press("i")
    browser.click("#reset")
    assert not fragment(browser) and browser.text("#status") == "13,000 samples"
    browser.open("page.html", "#range=x.y")
    assert "Invalid" not in browser.text("body") and browser.text("#status") == "13,000 samples"


def check_history(browser):
    length = browser.value("history.length")
    browser.value("document.getElementById('timeline').focus()")
    for _ in range(3):
        browser.press("ArrowRight")
    assert "range" in fragment(browser) and browser.value("history.length") == length
    browser.press("i")
    browser.press("t")
    theme = browser.value("document.documentElement.dataset.theme")
    browser.value("history.back()")
    browser.until("!location.hash.includes('invert')")
    assert browser.value("document.documentElement.dataset.theme") == theme


def check_focus(browser):
    browser.open("narrow.html")
    browser.value("document.querySelector('#functions tbody tr').focus()")
    for key in ["ArrowDown"] * 40 + ["ArrowUp"] * 35:
        browser.press(key)
    assert browser.box(":focus")["top"] >= browser.box("#functions th")["bottom"] - 1
    browser.press("Tab")
    assert is_focused(browser, ".callers tr")
    browser.press("Enter")
    assert browser.text("#details h2") == "main" and is_focused(browser, "#details *")


def check_waits(browser):
    browser.open("waits.html")
    events = browser.value("[...document.getElementById('event').options].map(o => o.value)")
    assert events == ["TIMER", "OFF_CPU", "WALL"], events
    browser.choose("#event", "OFF_CPU")
    assert ["100.00%", "100.00%", "3", "50 ms", "nap", "app"] in browser.rows(), browser.rows()
    assert search(browser, "[sleep]").endswith("(100.00%)")
    browser.choose("#event", "WALL")
    assert browser.text("#status") == "matched 70,000 microseconds (70.00%)", browser.text("#status")
    browser.open("focused.html")
    assert "--focus=walk" in browser.text("#selection")


def check_comparison(browser):
    browser.open("compared.html")
    assert browser.rows()[0][1] == "+16.15" and browser.rows()[0][4] == "walk"
    assert "within sampling noise" in tooltip(browser, 0.5, 2)
    grown, shrunk = colour(browser, 0.9, 3), colour(browser, 0.2, 3)
    assert grown[0] > grown[2] and shrunk[2] > shrunk[0]
    assert all(word in browser.text("#sides") for word in ("session:old", "Shares", "~"))
    assert "before, 3,000 samples (30.00%)" in browser.text("#details")
    for width, least in (1024, 180), (375, 90):
        browser.resize(width)
        browser.open("compared.html")
        assert browser.box("#functions td.name")["width"] >= least
        assert browser.value("document.documentElement.scrollWidth") <= width


def check_code(browser):
    browser.resize(375)
    browser.open("real.html", "#search=half")
    assert "SPINNER(half, 1)" in browser.text("#details") and "(%rsp)" in browser.text("#details")
    assert browser.value("[...document.querySelectorAll('.code')].some(code => (code.scrollLeft = 9, code.scrollLeft))")
    browser.open("odd.html")
    assert names(browser)[0] == '</script><img src=x onerror=alert(1)><!--"\\&\\x01'


with Browser() as chromium:
    for check in (check_zoom, check_keys, check_pointer, check_search, check_inverted,
                  check_range_and_reset, check_history, check_focus, check_waits, check_comparison,
                  check_code):
        chromium.open("page.html")
        check(chromium)
    assert not chromium.complaints(), chromium.complaints()
