"""The pages in Firefox, and an exported workbook in LibreOffice.

Run with `FAROUT_INTEGRATION=1 pytest tests/integration`. It needs this folder's requirements, and
`soffice` and `firefox-esr` or `firefox` on the path.
"""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from browsing import reviewing

pytestmark = pytest.mark.skipif(
    not os.environ.get("FAROUT_INTEGRATION"), reason="Set FAROUT_INTEGRATION=1 to run it."
)


@pytest.fixture
def firefox(folder):
    from marionette_driver.marionette import Marionette

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Firefox is not on PATH"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=path, port=port, headless=True, gecko_log=str(folder / "firefox.log"))
    driver.start_session()
    driver.timeout.implicit = 30
    yield driver
    driver.quit()
    driver.cleanup()


def found(firefox, selector):
    return firefox.find_element("css selector", selector)


def test_firefox_opens_a_report(run, firefox):
    run("clean parcels.csv --treat correct -o out.csv --report report.html")
    firefox.navigate(Path("report.html").resolve().as_uri())
    found(firefox, "#search").send_keys("508")
    shown = "tbody:not(.away)[data-finding*='line 133']"
    found(firefox, f"{shown} .summary .name").click()
    assert found(firefox, f"{shown} .change").text == "508 → 50.8"
    assert found(firefox, f"{shown} .plot .mark").rect["width"] > 0
    assert not found(firefox, "[data-finding*='line 21']").is_displayed()


def test_a_workbook_reviewed_in_firefox_recalculates_in_libreoffice(folder, firefox):
    book = openpyxl.Workbook()
    sheet, amounts = book.active, [20 + at % 7 for at in range(40)]
    for row in [("id", "amount"), *((f"S{at}", v) for at, v in enumerate([900, 800, *amounts]))]:
        sheet.append(row)
    book.create_sheet("Sum").append([f"=SUM({sheet.title}!B2:B43)"])
    book.save("sales.xlsx")
    with reviewing("sales.xlsx", "--method", "iqr") as url:
        firefox.navigate(url)
        found(firefox, ".card .plot .mark")
        found(firefox, "#value").send_keys("90")
        for control, then in (
            ("#primary", "#list li.decided"),
            ("#actions [data-action=drop]", "#list li.decided + .decided"),
            ("#open-export", "#export[open]"),
        ):
            found(firefox, control).click()
            found(firefox, then)
        found(firefox, "#save").click()
        firefox.find_element("xpath", "//*[@id='said'][contains(., 'sales.clean.xlsx')]")
    every_sheet = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,false,false,false,false,-1"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", every_sheet, "sales.clean.xlsx"]
    subprocess.run(command, check=True, timeout=300)
    assert pl.read_csv(f"sales.clean-{sheet.title}.csv")["amount"].to_list() == [90, *amounts]
    assert pl.read_csv("sales.clean-Sum.csv", has_header=False).item() == 90 + sum(amounts)
