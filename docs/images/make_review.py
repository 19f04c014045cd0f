"""Remakes review.png from examples/parcels.csv: python docs/images/make_review.py"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
from browsing import chromium, reviewing

IMAGE = Path(__file__).resolve().with_name("review.png")
TABLE = IMAGE.parents[2] / "examples" / "parcels.csv"

with (
    tempfile.TemporaryDirectory() as folder,
    reviewing(TABLE, "--decisions", Path(folder) / "parcels.csv.decisions") as url,
    chromium() as browser,
):
    page = browser.new_page(viewport={"width": 1400, "height": 690})
    page.goto(url)
    page.wait_for_selector(".card")
    page.keyboard.type("aa")
    page.wait_for_selector("#list li.decided:nth-child(2)")
    page.screenshot(path=IMAGE)
