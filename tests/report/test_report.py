import dataclasses
import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rnaseqmht import InputError
from rnaseqmht.report import page
from tests.rankings import AWKWARD, as_whole_term, made_up, without_hits

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    ranking, _ = made_up(20_000, 69)
    path = tmp_path_factory.mktemp("report") / "report.html"
    ranking.report(path)
    return ranking, path


@pytest.fixture(scope="module")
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
        yield browser


def visit(browser, path):
    from selenium.webdriver.support.wait import WebDriverWait

    if browser.current_url.partition("#")[0] != path.as_uri():
        browser.get(path.as_uri())
        WebDriverWait(browser, 120, 0.1).until(lambda _: browser.find_elements("css selector", "body[data-ready]"))
    return browser


@pytest.fixture
def browser(chromium, large):
    yield visit(chromium, large[1])
    assert not chromium.get_log("browser")  # no error, and nothing that the page's policy had to block


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def search(browser, words):
    from selenium.webdriver import Keys

    box = find(browser, "#search")
    box.send_keys(Keys.BACKSPACE * len(box.get_property("value")) + words)
    return texts(browser, "#table td:nth-child(2)")


def test_20000_genes_in_69_samples_take_under_8_mb(large):
    assert large[1].stat().st_size < 8_000_000
    assert "To keep this file small" not in large[1].read_text(encoding="utf-8")


def test_nothing_is_requested_from_the_network(browser):
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {url.partition(":")[0] for url in urls} - {"data", "blob", "chrome"} == {"file"}


def test_names_stay_text(browser):
    assert search(browser, "")[:7] == AWKWARD
    find(browser, "#table tbody tr").click()
    assert find(browser, "#gene-name").text == AWKWARD[0]
    assert set(AWKWARD) <= set(texts(browser, "#heatmap .ytick"))
    assert AWKWARD[0] in texts(browser, "#volcano .annotation-text")
    assert "hacked" not in browser.title
    assert not texts(browser, "main script, main img, main em, main a[href=x]")


def test_search_finds_symbols_ids_and_annotation(browser, large):
    assert search(browser, "g123")[0] == "G123"
    assert search(browser, large[0].table.index[499]) == ["G500"]
    assert search(browser, "sept2, MUSCLE") == ["SEPT2", AWKWARD[0]]
    assert search(browser, "zzz") == [] and find(browser, "#shown").text == "No gene matches"


def test_sorting_paging_and_the_filter(browser, large):
    table = large[0].table
    search(browser, "")
    for ascending in (False, True):
        find(browser, "#table th:nth-child(3) button").click()
        expected = table.sort_values("log2_fc", ascending=ascending)["symbol"]
        assert texts(browser, "#table td:nth-child(2)") == list(expected[:20])
    find(browser, "#only-significant").click()
    find(browser, "#next").click()
    assert find(browser, "#shown").text == f"21 to 40 of {table['significant'].sum():,}"
    find(browser, "#only-significant").click()
    find(browser, "#table th button").click()


def test_a_click_on_a_row_draws_that_genes_counts(browser, large):
    search(browser, "G19000")
    find(browser, "#table tbody tr").click()
    traces = browser.execute_script("return document.getElementById('gene-counts').data.slice(1)")
    drawn = pd.concat(pd.Series(trace["y"], trace["customdata"]) for trace in traces).sort_index()
    np.testing.assert_allclose(drawn, large[0].normalised_counts()[large[0].table.index[18999]] + 1, rtol=6e-4)
    assert len(texts(browser, "#gene-counts .point")) == 69


def test_a_click_on_the_volcano_chooses_that_gene(browser, large):
    from selenium.webdriver import ActionChains

    point = find(browser, "#volcano .trace:nth-child(2) .point")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", point)
    ActionChains(browser).move_to_element(point).pause(0.3).click().perform()
    assert find(browser, "#gene-name").text == large[0].table.query("log2_fc < 0")["symbol"].iloc[0]


def test_a_whole_term_without_hits_and_with_too_many_counts(chromium, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_COUNTS", 80)
    without_hits(as_whole_term(made_up(40)[0])).report(tmp_path / "report.html")
    browser = visit(chromium, tmp_path / "report.html")
    assert find(browser, ".lead").text.startswith("None of the 37 tested genes")
    assert "<d> over a" in texts(browser, "#gene-facts dt")
    assert "counts of the first 10 genes only" in find(browser, "#genes").text
    find(browser, "#table tbody tr:nth-child(11)").click()
    assert find(browser, "#no-counts").is_displayed() and not find(browser, "#gene-counts").is_displayed()
    assert not browser.get_log("browser")


def test_calibration_and_odd_samples_are_shown(tmp_path):
    ranking, _ = made_up(40)
    ranking = dataclasses.replace(ranking, sample_checks=ranking.sample_checks.assign(noise=[1] * 7 + [5]))
    power = pd.DataFrame(
        [("0.5 to 1", "< 100", 40, 0.35, 0.22, 0.5), ("0.5 to 1", "100 or more", 0, np.nan, np.nan, np.nan)],
        columns=["abs_log2_fc", "mean_count", "genes", "power", "power_low", "power_high"],
    )
    ranking.report(tmp_path / "report.html", SimpleNamespace(summary="Few calls were false.", power=power))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("Few calls were false.", "&lt; 100", "35%", "22% to 50%", "no genes", "typical sample: &#39;s7&#39;"):
        assert words in text


def test_another_kind_of_file_is_not_overwritten(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html"):
        made_up(40)[0].report(tmp_path / "counts.tsv")


def test_the_report_does_not_import_matplotlib():
    script = "import sys, rnaseqmht.report.page; assert not {'matplotlib', 'scipy.stats'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
