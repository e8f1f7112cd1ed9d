import os
import shutil

import pytest

from gec_study.reports.output.page import render_page
from gec_study.reports.sentences import differences, edited_pair

QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = [*QUIET.split(), "disable-component-update", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND"] + ["no-sandbox"] * (os.geteuid() == 0)
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_the_filter_leaves_the_sentences_of_one_type(browser, awkward, tmp_path):
    from selenium.webdriver.support.select import Select

    def visible():
        return browser.execute_script(
            "return [...document.querySelectorAll('#sentences dl')]"
            ".filter(each => each.checkVisibility()).map(each => each.textContent)"
        )

    page = tmp_path / "report.html"
    page.write_text(render_page(awkward, "", []), encoding="utf-8")
    browser.get(page.as_uri())
    every = differences(awkward, *edited_pair(awkward))
    assert len(visible()) == len(every) and browser.title != "hit"
    choice = Select(browser.find_element("id", "type"))
    choice.select_by_value("VERB:SVA")
    wanted = [each for each in every if "VERB:SVA" in each.types]
    assert 0 < len(wanted) < len(every)
    for text, each in zip(visible(), wanted, strict=True):
        assert each.a.source in text and "VERB:SVA" in text
    assert browser.find_element("id", "shown").text == str(len(wanted))
    choice.select_by_visible_text("all")
    assert len(visible()) == len(every)
    assert any("=<script>" in text for text in visible())
