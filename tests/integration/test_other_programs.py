"""The pages in Firefox, and an exported workbook in LibreOffice.

Run with `FAROUT_INTEGRATION=1 pytest tests/integration`. It needs Playwright, and `firefox-esr` or
`firefox` and `soffice` on the path.
"""

import os
import shutil
import subprocess
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from browsing import press, reviewing

pytestmark = pytest.mark.skipif(
    not os.environ.get("FAROUT_INTEGRATION"), reason="Set FAROUT_INTEGRATION=1 to run it."
)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Firefox is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


def test_firefox_opens_a_report(run, page):
    run("clean parcels.csv --treat correct -o out.csv --report report.html")
    page.goto(Path("report.html").resolve().as_uri())
    page.fill("#search", "P0132")
    page.locator(".summary:visible").click()
    assert page.locator(".change:visible").inner_text() == "508 → 50.8"
    assert page.locator(".plot .mark:visible").first.bounding_box()["width"] > 0


def test_a_workbook_reviewed_in_firefox_recalculates_in_libreoffice(folder, page):
    book = openpyxl.Workbook()
    sheet, amounts = book.active, [20 + at % 7 for at in range(40)]
    for row in [("id", "amount"), *((f"S{at}", v) for at, v in enumerate([900, 800, *amounts]))]:
        sheet.append(row)
    book.create_sheet("Sum").append([f"=SUM({sheet.title}!B2:B43)"])
    book.save("sales.xlsx")
    with reviewing("sales.xlsx", "--method", "iqr") as url:
        page.goto(url)
        page.wait_for_selector(".card .plot .mark")
        press(page, "e90\n", "d", "x", "s")
        assert "sales.clean.xlsx" in page.inner_text("#said")
    every_sheet = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,false,false,false,false,-1"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", every_sheet, "sales.clean.xlsx"]
    subprocess.run(command, check=True, timeout=300)
    assert pl.read_csv(f"sales.clean-{sheet.title}.csv")["amount"].to_list() == [90, *amounts]
    assert int(Path("sales.clean-Sum.csv").read_text()) == 90 + sum(amounts)
