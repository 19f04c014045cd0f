"""Remakes review.png from examples/parcels.csv: python docs/images/make_review.py"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from browsing import chromium, press, reviewing, settled

IMAGE = Path(__file__).resolve().with_name("review.png")
TABLE = IMAGE.parents[2] / "examples" / "parcels.csv"

with (
    tempfile.TemporaryDirectory() as folder,
    reviewing(TABLE, "--decisions", Path(folder) / "parcels.csv.decisions") as url,
    chromium() as browser,
):
    page = browser.new_page(viewport={"width": 1400, "height": 750})
    page.goto(url)
    page.wait_for_selector(".card")
    for line in ("line 204", "line 342"):
        page.locator("#list li", has_text=line).click()
        settled(page)
        press(page, "a")
    page.locator("#list li", has_text="line 59").click()
    settled(page)
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGE)
