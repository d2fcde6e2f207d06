"""What a biologist does with a report, in a browser: for a ranking alone, and for one of a study's."""

import base64
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from rnaseqmht.results.methods import methods
from tests.rankings import AWKWARD
from tests.report.browser import FAULTS
from tests.report.experiment import CONTRAST, N_GENES, TERM, VISITS


@pytest.fixture
def page(visit):
    return visit(CONTRAST)


def row_of(page, symbol):
    return page.ranking.table.query("symbol == @symbol").iloc[0]


def test_it_opens_offline_and_names_stay_text(page):
    events = [json.loads(entry["message"])["message"] for entry in page.driver.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {url.partition(":")[0] for url in urls} - {"data", "blob", "chrome"} == {"file"}
    page.paste("#search", "\n".join(AWKWARD))
    assert sorted(page.genes()) == sorted(AWKWARD)
    assert set(AWKWARD) <= set(page.texts("#heatmap .ytick"))
    page.paste("#search", "Heat shock")
    assert page.text("#gene-name") == AWKWARD[0] and "<a href='x'>heat shock</a>" in page.texts("#gene-facts dd")
    assert "hacked" not in page.driver.title and not page.texts("main script, img, i, u, a[href=x]")


def test_the_methods_are_those_of_the_record(page):
    written = methods(page.ranking)
    assert page.text("#methods-text") == written.paragraph
    assert page.texts(".references li") == list(written.references)


def test_charts_keep_their_places_and_whole_labels_at_any_width(page):
    assert not page.faults()
    for width, height in [(1150, 800), (390, 844), (844, 390)]:
        page.resize(width, height)
        assert not page.faults(whole=width > 390)  # a heatmap with long names may scroll in its frame
        assert page.run("return document.documentElement.scrollWidth <= innerWidth")


def test_tab_moves_through_the_table_and_rows_can_be_copied(page):
    from selenium.webdriver import ActionChains, Keys

    first, second = page.genes()[:2]
    page.run("document.querySelector('#table tbody a').focus()")
    ActionChains(page.driver).send_keys(Keys.TAB, Keys.ENTER).perform()
    page.settle()
    assert page.run("return document.activeElement.textContent") == second
    assert page.text("#gene-name").startswith(second)
    x, y = page.centre("#table tbody td")
    page.drag((x - 20, y), (x + 500, y + 100))
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()
    assert first in page.clipboard() and second in page.clipboard()
    assert page.text("#gene-name").startswith(second)
    page.run("getSelection().empty()")


def test_a_pasted_list_gives_those_genes_and_names_the_missing(page):
    for separator in ["\r\n", "\t", " ", ", "]:
        page.paste("#search", separator.join(["ttn", "Nope1", '"PTHLH"', "ENSG00000000100.7", ""]))
        assert sorted(page.genes()) == ["G100", "PTHLH", "TTN"]
        assert page.text("#found") == "Found 3 genes. Not found: Nope1."
    page.paste("#search", "TTN")
    assert page.genes() == ["TTN"]
    page.click("#found button")
    assert sorted(page.genes()) == ["CTTN", "RTTN", "TTN"]


@pytest.mark.filterwarnings("ignore:Workbook contains no default style")
def test_the_significant_higher_genes_can_be_taken_away(page):
    table = page.ranking.table
    page.choose("[name=call]", "significant, higher in One week")
    higher = table.query("significant and log2_fc > 0")
    book = pd.read_excel(page.download("[data-take=xlsx]"), index_col=0, dtype=object)
    assert list(book.index) == list(higher.index) and list(book["symbol"]) == list(higher["symbol"])
    assert "=1+1" in set(book["symbol"])
    np.testing.assert_allclose(book["log2_fc"].astype(float), higher["log2_fc"], atol=1e-3)
    np.testing.assert_allclose(book["qvalue"].astype(float), higher["qvalue"], rtol=1e-5, atol=1e-37)

    page.paste("[name=size]", "1")
    page.paste("[name=q]", "0.01")
    wanted = higher.query("log2_fc >= 1 and qvalue <= 0.01")
    assert 0 < len(wanted) < len(higher)
    symbols = list(wanted["symbol"].replace("=1+1", "'=1+1"))  # never a formula
    assert list(pd.read_csv(page.download("[data-take=csv]"), dtype=str)["symbol"]) == symbols
    page.click("[data-take=names]", wait=50)
    assert page.clipboard().splitlines() == symbols
    page.click("[data-take=table]", wait=50)
    assert list(pd.read_csv(io.StringIO(page.clipboard()), sep="\t")["gene_id"]) == list(wanted.index)


def test_sorting_puts_untested_genes_last(page):
    for ascending in (False, True):
        page.click("#table th:nth-child(4)")
        shown = [float(cells[3]) for cells in page.cells("#table")]
        np.testing.assert_allclose(
            shown, page.ranking.table["log2_fc"].sort_values(ascending=ascending)[:20], atol=0.005
        )
    page.click("#table th")


@pytest.mark.parametrize("chart", ["volcano", "ma"])
def test_a_click_on_a_label_opens_that_gene(page, chart):
    labels = page.texts(f"#{chart} .annotation-text")
    assert len(labels) >= 5
    for i in (0, len(labels) // 2, len(labels) - 1):
        page.click(f"#{chart} .annotation-text", i)
        assert page.text("#gene-name") == labels[i] and page.in_view("#gene-counts")


def test_a_search_shows_that_genes_chart_counts_and_q_value(page):
    page.paste("#search", "PTHLH")
    gene = row_of(page, "PTHLH")
    assert page.text("#gene-name") == "PTHLH" and page.texts("tr[aria-current=true] a") == ["PTHLH"]
    call, q = re.fullmatch("(.*), q [=<] (.*)", page.text("#gene-call")).groups()
    assert call == "▲ significant, higher" and float(q) == pytest.approx(max(gene["qvalue"], 1e-30), rel=0.05, abs=0)
    traces = page.run("return document.getElementById('gene-counts').data.filter(trace => trace.meta === 'samples')")
    drawn = pd.concat(pd.Series(trace["y"], trace["customdata"]) for trace in traces).sort_index()
    np.testing.assert_allclose(drawn, page.ranking.normalised_counts()[gene.name] + 1)
    listed = {cells[0]: int(cells[2].replace(",", "")) for cells in page.cells("#gene-samples")}
    assert listed == page.ranking.counts[gene.name].to_dict()


def test_corrected_expression_is_shown_on_request_and_says_so(page):
    page.paste("#search", "PTHLH")
    page.click("#correct-gene")
    traces = page.run("return document.getElementById('gene-counts').data.filter(trace => trace.meta === 'samples')")
    drawn = pd.concat(pd.Series(trace["y"], trace["customdata"]) for trace in traces).sort_index()
    np.testing.assert_allclose(drawn, page.ranking.corrected_counts()[row_of(page, "PTHLH").name], atol=0.006)
    assert page.text("#gene-counts .ytitle").startswith("Corrected")
    page.click("#correct-gene")
    for label in ("Corrected expression", "Expression"):
        page.click("#correct-heatmap")
        assert page.text("#heatmap .cbtitle").startswith(label)


def test_calls_are_not_told_by_colour_alone_and_twins_have_their_ids(page):
    page.paste("#search", "TWIN")
    assert sorted(cells[1:3] for cells in page.cells("#table")) == [
        ["TWINENSG00000000011", "▼ lower"],
        ["TWINENSG00000000012", "▲ higher"],
    ]
    assert len(set(page.run("return document.getElementById('volcano').data.map(trace => trace.marker.symbol)"))) == 3
    assert "TWIN (ENSG00000000012)" in page.texts("#heatmap .ytick")


def test_a_double_click_zooms_out_and_back_returns(page):
    def span():
        return np.ptp(page.run("return document.getElementById('volcano').layout.xaxis.range"))

    page.paste("#search", "G100")
    x, y = page.centre("#volcano .nsewdrag")
    whole = span()
    page.drag((x - 80, y + 140), (x + 80, y + 40))
    assert span() < whole / 2
    x, y = page.centre("#volcano .point")
    page.mouse("Moved", x, y, clicks=0)
    page.settle(500)  # or the drag's press would count as the first click
    # Sent together, so that a busy machine does not make two single clicks of them.
    page.run(
        """const [x, y] = arguments;
        for (const type of ['mousedown', 'mouseup', 'mousedown', 'mouseup'])
          document.elementFromPoint(x, y)
            .dispatchEvent(new MouseEvent(type, {clientX: x, clientY: y, bubbles: true}));""",
        x,
        y,
    )
    page.settle(600)
    assert span() == whole and page.text("#gene-name") == "G100" and page.in_view("#volcano")

    page.click("#volcano .trace:nth-child(2) .point", wait=600)
    # The points of the strongest genes can lie on top of each other.
    assert page.text("#gene-name").startswith(tuple(page.ranking.table.query("log2_fc < 0")["symbol"].head(5)))
    page.back()
    assert page.in_view("#volcano") and page.genes() == ["G100"] and page.text("#gene-name") == "G100"


def test_levels_keep_the_sheets_order_and_their_whole_names(page):
    for selector in ("#gene-counts .xtick text", "#heatmap .annotation-text", "#pca .legendtext"):
        assert [text.replace(" ", "") for text in page.texts(selector)] == [name.replace(" ", "") for name in VISITS]


def test_a_genes_figure_is_saved_under_its_name(page):
    page.paste("#search", "PTHLH")
    png, svg = (page.download(f"#gene [data-save={kind}]") for kind in ("png", "svg"))
    assert (png.name, svg.name) == ("PTHLH.png", "PTHLH.svg")
    assert png.read_bytes().startswith(b"\x89PNG") and "PTHLH: significant, higher" in svg.read_text(encoding="utf-8")


def test_everything_is_printed_whole(page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    page.run(
        f"addEventListener('beforeprint', () => window.faults = (function () {{ {FAULTS} }})(true), {{once: true}})"
    )
    pdf = page.cdp("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
    assert page.run("return window.faults") == []
    printed = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=base64.b64decode(pdf), capture_output=True, check=True
    )
    sheets = ["".join(sheet.split()) for sheet in printed.stdout.decode().split("\f")]
    assert any(f"Genes1to100of{N_GENES}" in sheet for sheet in sheets)
    # A figure's heading is above it and its caption below, so a chart that is cut has them on two sheets.
    figures = page.run(
        "return [...document.querySelectorAll('figure:has(.chart)')]"
        ".map(f => [f.querySelector('h3'), f.querySelector('figcaption')].map(e => e.textContent))"
    )
    for heading, caption in figures:
        assert any("".join(heading.split()) in sheet and "".join(caption.split())[:15] in sheet for sheet in sheets)
    assert any("(z-score)" in sheet for sheet in sheets) and len(page.genes()) == 20


def test_on_a_phone_swipes_scroll_and_a_tapped_gene_comes_into_view(page):
    page.resize(390, touch=True)
    x, y = page.centre("#volcano .nsewdrag")
    state = "return [scrollY, document.getElementById('volcano').layout.xaxis.range]"
    top, span = page.run(state)
    page.touch(*[(x, y)] + [(x + 5, y - 20 * step) for step in range(1, 6)])
    assert page.run(state)[0] > top + 50 and page.run(state)[1] == span
    page.until(lambda: (at := page.run("return scrollY"), page.settle(100), at == page.run("return scrollY"))[2])
    page.touch(page.centre("#table tbody td:nth-child(4)", 4))
    assert page.text("#gene-name").startswith(page.genes()[4]) and page.in_view("#gene-counts")
    page.touch(page.centre("#volcano .trace:nth-child(2) .point"))
    assert page.text("#gene-name").startswith(page.ranking.table.query("log2_fc < 0")["symbol"].iloc[0])
    assert page.in_view("#gene-counts")


def test_an_interaction_is_asked_in_plain_words_and_its_numbers_match_the_chart(visit):
    page = visit(TERM)
    assert page.text("h1") == "In which genes does the effect of strain depend on visit?"
    assert 'average of these fold changes ("over the mean")' in page.text("#meaning")
    page.paste("#search", page.ranking.table["symbol"].iloc[0])
    means, effects = page.cells("#gene-means"), page.cells("#gene-effects")
    assert [cells[0] for cells in means] == VISITS and all(v in e[0] for v, e in zip(VISITS, effects, strict=True))
    assert page.texts("#gene-means th")[3].removeprefix("log2, ") in effects[0][0]  # the same way round
    np.testing.assert_allclose([float(cells[-1]) for cells in means], [float(e[1]) for e in effects], atol=0.2)
    page.click("[data-cluster='1']")
    clusters = page.ranking.clusters()
    assert page.genes() == list(page.ranking.table["symbol"][clusters.index[clusters == 1]])[:20]
    assert not page.faults()
