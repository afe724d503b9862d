"""Printing, read back from the PDF."""

import io
import re

from pypdf import PdfReader

from tests.report.sweeps import LONG_NAMES, rewritten, with_more_trials


def printed(page):
    """Without white space, which a PDF does not keep."""
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return re.sub(r"\s", "", "".join(one.extract_text() for one in pages))


def test_every_row_is_printed_or_a_filter_says_what_is_not(open_report, usual, tmp_path):
    page = open_report(rewritten(usual, tmp_path, trials=with_more_trials(usual, 312)))
    text = printed(page)
    assert all(f"gaussianc={1.5 + c}pixels" in text for c in range(312))
    assert page.locator("#ranking tbody tr").count() == 10
    page.fill("#ranking [type=search]", "knn")
    assert "Filteredby“knn”:3of318" in printed(page).replace("ﬁ", "fi")


def test_a_ranking_too_long_to_print_says_so(open_report, usual, tmp_path):
    page = open_report(rewritten(usual, tmp_path, trials=with_more_trials(usual, 1100)))
    assert "Showing1,000of1,106" in printed(page)


def test_every_class_is_printed_in_light_colours(open_report, wide):
    light, dark = (open_report(wide, scheme=scheme) for scheme in ("light", "dark"))
    colours = """() => ["body", ".xtick text", ".gauge .range", ".point"].map((selector) => {
        const style = getComputedStyle(document.querySelector(selector));
        return [style.color, style.fill, style.backgroundColor, style.printColorAdjust];
    })"""
    dark.evaluate(f"addEventListener('beforeprint', () => (window.printedColours = ({colours})()))")
    by_class = printed(dark).partition("Byclass")[2].partition("Theclasses")[0]
    assert all(re.search(re.escape(name.replace(" ", "")) + r"[\d.]+%", by_class) for name in LONG_NAMES)
    on_paper = [colours[:3] for colours in dark.evaluate("printedColours")]
    assert on_paper == [own[:3] for own in light.evaluate(colours)] != [own[:3] for own in dark.evaluate(colours)]
    dark.emulate_media(media="print")
    assert dark.evaluate(colours)[2][3] == "exact"  # or the interval's bar, which is a background, would be dropped
