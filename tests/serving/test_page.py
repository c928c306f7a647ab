import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.generated import SUZUKI

MARKUP = "<img src=x onerror=document.title='run'>"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, client):
    """Fails a test in which a script breaks, or the page tries to reach another host."""
    page, faults = browser.new_page(), []
    own = ("http://127.0.0.1:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.goto(str(client.base_url))
    yield page
    page.close()
    assert faults == []


def ask(page, reaction):
    page.fill("#smiles", reaction)
    page.press("#smiles", "Enter")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return pl.read_csv(Path(download.value.path()))


def test_an_example_is_drawn_with_conditions_precedents_and_a_plate(page):
    page.get_by_role("button", name="Bromopyridine + boronic acid").click()
    expect(page.locator(".conditions tbody tr")).to_have_count(5)
    expect(page.locator(".conditions tbody tr").first).to_contain_text("Pd(PPh3)4")
    expect(page.locator(".conditions .interval")).to_have_count(5)
    expect(page.locator(".precedent img")).to_have_count(15)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 30)")
    page.get_by_role("button", name="24 wells").click()
    expect(page.locator(".plate td")).to_have_count(24)
    assert downloaded(page, "Download CSV")["well"][0] == "A1"


def test_another_site_can_be_chosen(page):
    ask(page, "Clc1ccc(Br)cc1.OB(O)c1ccccc1")
    page.get_by_role("button", name="Use this product").click()
    expect(page.locator(".scheme").first.locator("img").last).to_have_attribute("alt", "Brc1ccc(-c2ccccc2)cc1")


def test_doubts_and_errors_are_said_plainly(page):
    ask(page, "BrC1=CC2CCC1[Si]2(CC)CC.OB(O)C1=CCSCCSC1")
    expect(page.get_by_role("alert")).to_contain_text("outside the model's domain")
    ask(page, "CC(=O)O.CN")
    expect(page.get_by_role("alert")).to_contain_text("No model here covers")
    page.get_by_text("Restrict the reagents").click()
    page.fill("#exclude", MARKUP)
    ask(page, SUZUKI)
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)


def test_a_table_and_the_models_scores(page):
    page.get_by_role("link", name="A table").click()
    content = f"reaction\n{SUZUKI}\nC1CC\n".encode()
    page.set_input_files("#file", {"name": "mine.csv", "mimeType": "text/csv", "buffer": content})
    page.select_option("#format", "csv")
    assert downloaded(page, "Download the answers")["top1_base"].to_list() == ["K2CO3", None]
    expect(page.locator("#uploaded")).to_contain_text("Answered 1 of 2 rows")
    page.get_by_role("link", name="Models").click()
    expect(page.locator(".scores .ours")).to_have_count(2)
    expect(page.locator(".scores").first).to_contain_text("frequent baseline")


def test_a_drawing_is_answered(page):
    page.fill("#smiles", "Brc1ccc(C)cc1.OB(O)c1ccccc1")
    page.get_by_role("button", name="Draw").click()
    expect(page.locator("#sketcher")).to_have_attribute("data-ready", "true")
    page.evaluate("document.getElementById('smiles').value = ''")
    page.click("#use-drawing")
    expect(page.locator(".scheme").first.locator("img").last).to_have_attribute("alt", SUZUKI.split(">>")[1])


def test_it_asks_for_the_key(page, local_service):
    with local_service(key="a-key-made-up-for-tests") as locked:
        page.goto(str(locked.base_url))
        page.fill("#key", "a-key-made-up-for-tests")
        page.press("#key", "Enter")
        expect(page.locator("#examples button")).to_have_count(3)
