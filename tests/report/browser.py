"""Using a report as a reader does, with real key presses, clicks and touches."""

import time
from pathlib import Path

FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.cdp("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))

    def cdp(self, command, **arguments):
        return self.driver.execute_cdp_cmd(command, arguments)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "the page never got there"
            time.sleep(0.05)
        return value

    def settle(self, milliseconds=0):
        """Wait for the page's timers that are due within some time, and then for all that it has to draw."""
        self.driver.execute_async_script(
            "const [wait, done] = arguments;"
            "const look = () => 'ready' in document.body.dataset ? done() : setTimeout(look, 20);"
            "requestAnimationFrame(() => setTimeout(look, wait))",
            milliseconds,
        )

    def open(self, path):
        if self.run("return innerWidth") != 1366:
            self.resize(1366)
        if self.driver.current_url.partition("#")[0] != path.as_uri():
            self.driver.get(path.as_uri())
            self.settle()
        return self

    def resize(self, width, height=800, touch=False):
        self.cdp("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.cdp("Emulation.setTouchEmulationEnabled", enabled=touch)
        if self.driver.current_url.startswith("file:"):
            self.until(lambda: self.run("return innerWidth") == width)
            self.settle(150)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self, selector):
        return " ".join(self.texts(selector)[0].split())

    def cells(self, selector):
        rows = f"document.querySelectorAll('{selector} tbody tr')"
        return self.run(f"return [...{rows}].map(row => [...row.cells].map(cell => cell.textContent))")

    def centre(self, selector, index=0):
        """Scroll to an element, and give its place in the window once that is painted: touches go by the picture."""
        return self.driver.execute_async_script(
            "const [selector, index, done] = arguments, node = document.querySelectorAll(selector)[index];"
            "node.scrollIntoView({block: 'center'});"
            "requestAnimationFrame(() => requestAnimationFrame(() => {"
            "  const {x, y, width, height} = node.getBoundingClientRect(); done([x + width / 2, y + height / 2]) }))",
            selector,
            index,
        )

    def mouse(self, kind, x, y, clicks=1):
        held = {"button": "left", "buttons": 1, "clickCount": clicks} if clicks else {}
        self.cdp("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **held)

    def click(self, selector, index=0, wait=0):
        x, y = self.centre(selector, index)
        self.mouse("Moved", x, y, clicks=0)
        if "point" in selector:
            self.settle(120)  # a chart takes a click to be on the point that it last saw the mouse over
        self.mouse("Pressed", x, y)
        self.mouse("Released", x, y)
        self.settle(wait)

    def drag(self, start, end):
        self.mouse("Moved", *start, clicks=0)
        self.mouse("Pressed", *start)
        self.mouse("Moved", (start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
        self.mouse("Moved", *end)
        self.mouse("Released", *end)
        self.settle()

    def touch(self, *places):
        for kind, (x, y) in zip(["touchStart"] + ["touchMove"] * (len(places) - 1), places, strict=True):
            self.cdp("Input.dispatchTouchEvent", type=kind, touchPoints=[{"x": x, "y": y}])
        self.cdp("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle(100)

    def choose(self, selector, text):
        self.run(
            "const select = document.querySelector(arguments[0]);"
            "const option = [...select.options].find(o => o.text === arguments[1]);"
            "if (option.selected) return; option.selected = true;"
            "for (const name of ['input', 'change']) select.dispatchEvent(new Event(name, {bubbles: true}))",
            selector,
            text,
        )
        self.settle()

    def paste(self, selector, text):
        self.run("const field = document.querySelector(arguments[0]); field.focus(); field.select()", selector)
        self.cdp("Input.insertText", text=text)
        self.settle()

    def back(self):
        self.driver.back()
        self.settle(20)

    def genes(self):
        return self.texts("#table tbody a")

    def clipboard(self):
        return self.driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")

    def download(self, selector):
        before = set(self.downloads.iterdir())
        self.click(selector)
        suffixes = (".png", ".svg", ".csv", ".xlsx")
        return self.until(
            lambda: [p for p in set(self.downloads.iterdir()) - before if p.suffix in suffixes and p.stat().st_size]
        )[0]

    def in_view(self, selector):
        return self.run(
            "const {top, bottom} = document.querySelector(arguments[0]).getBoundingClientRect();"
            "return top >= document.querySelector('nav').offsetHeight && bottom <= innerHeight + 1",
            selector,
        )

    def faults(self, whole=True):
        return self.run(FAULTS, whole)
