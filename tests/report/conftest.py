"""One browser for all tests, and the two reports that most of them read."""

import os
import shutil

import pytest

from tests.report.browser import Page
from tests.report.experiment import CONTRAST, GROUPS, TERM, study

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-smooth-scrolling"
)


@pytest.fixture(scope="session")
def results():
    with pytest.warns(UserWarning, match="'rare' was not ranked"):
        return study()


@pytest.fixture(scope="session")
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # With both paths given, selenium looks for no driver and downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.execute_cdp_cmd(
            "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
        )
        yield browser


@pytest.fixture(scope="session")
def reports(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    results.report(folder / "study.html")
    for contrast in (CONTRAST, TERM):
        results[GROUPS[1], contrast].report(folder / f"{results.contrasts.index(contrast)}.html")
    return folder


@pytest.fixture
def browser(chromium, tmp_path):
    yield Page(chromium, tmp_path)
    assert not chromium.get_log("browser")  # no error, and nothing that the page's policy had to block


@pytest.fixture(scope="module", params=["alone", "in a study"])
def kind(request):
    return request.param


@pytest.fixture
def visit(browser, kind, reports, results):
    """A function that shows one of the second group's rankings, in its own report or in the study's."""

    def show(contrast):
        browser.open(reports / ("study.html" if kind == "in a study" else f"{results.contrasts.index(contrast)}.html"))
        if kind == "in a study":
            browser.choose("#group", GROUPS[1])
            browser.choose("#contrast", contrast)
        browser.run("document.getElementById('filters').reset()")
        browser.settle()
        browser.ranking = results[GROUPS[1], contrast]
        return browser

    return show
