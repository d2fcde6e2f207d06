"""What only the report of a study has, in a browser."""

import dataclasses
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from rnaseqmht.report import study
from tests.report.experiment import CONTRAST, GROUPS, TERM


@pytest.fixture
def page(browser, reports):
    browser.open(reports / "study.html").click("#home")
    return browser


def test_the_overview_counts_the_calls_and_leads_to_each_ranking(page, results):
    rows = {cells[0]: cells[2:] for cells in page.cells("#calls")}
    assert [cell.strip() for cell in rows["rare"]] == ["not ranked"] * 2 and "'rare' was not ranked" in page.text(
        ".notes"
    )
    for group, contrast in results:
        called = results[group, contrast].table["significant"].sum()
        assert rows[group][results.contrasts.index(contrast)].split()[0] == str(called)
    assert not page.faults() and not page.texts("main script, img, i, u")
    page.click("#calls .calls a", 3)
    assert page.text(".kicker b") == results.label(list(results)[3])
    page.back()
    assert page.texts("#calls")
    page.resize(390)
    assert not page.faults(whole=False)


def test_a_gene_is_shown_in_every_ranking_and_follows_the_reader(page, results):
    page.paste("[name=lookup]", "pthlh")
    traces = page.run("return document.getElementById('across').data")
    drawn = pd.concat(pd.Series(trace["x"], trace["y"]) for trace in traces if trace["x"]).sort_index()
    expected = [ranking.table.query("symbol == 'PTHLH'")["log2_fc"].item() for ranking in results.values()]
    np.testing.assert_allclose(drawn, expected, atol=1e-3)
    page.click("#across .point", wait=50)
    assert page.text("#gene-name") == "PTHLH" and page.in_view("#gene-counts")
    page.choose("[name=call]", "significant")
    page.choose("#group", GROUPS[1])
    assert page.text(".kicker b") == f"{GROUPS[1]}: {CONTRAST}" and page.find("[name=call]").get_property("value")
    assert page.text("#gene-name") == "PTHLH" and page.in_view("#gene-counts")
    assert page.driver.current_url.endswith("&gene=ENSG00000000010")
    page.choose("#contrast", TERM)  # where PTHLH is not significant, so the filter stays and the gene gives way
    assert page.find("[name=call]").get_property("value") and page.text("#gene-name") == page.genes()[0] != "PTHLH"


def test_one_ranking_against_another(page, results):
    keys = [(group, CONTRAST) for group in GROUPS]
    for name, key in zip(("first", "second"), keys, strict=True):
        page.choose(f"[name={name}]", results.label(key))
    a, b = (results[key].table["significant"] for key in keys)
    assert page.texts("#versus .legendtext")[-1] == f"Both ({(a & b).sum()})"


def test_a_large_study_with_gene_sets_and_too_many_counts(browser, results, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_SIDE_BY_SIDE", 2)
    monkeypatch.setattr(study, "COUNT_BYTES", 8000)
    sets = {"<b>rising</b>": [f"G{i}" for i in range(14, 60, 2)], "quiet": [f"G{i}" for i in range(200, 230)]}
    dataclasses.replace(results, sets=results.gene_sets(sets)).report(tmp_path / "large.html")
    page = browser.open(tmp_path / "large.html")
    assert page.texts("#across .ytick text") == list(GROUPS) and set(page.texts("#set-scores .ytick text")) == set(sets)
    page.choose("#part", TERM)
    assert page.text("#genes h2").endswith(TERM) and not page.faults()
    page.driver.get(f"{page.driver.current_url}{urlencode({'comparison': results.label((GROUPS[0], CONTRAST))})}")
    page.settle(20)
    assert page.cells("#set-table")[0][0] == "<b>rising</b>"
    page.click("#set-table a")
    assert page.genes() and set(page.genes()) <= set(sets["<b>rising</b>"]) and page.in_view("#gene-counts")
    page.paste("#search", "G299")
    assert "best ranked genes only" in page.find("#no-counts").text and page.text("#gene-call") == "not tested"
