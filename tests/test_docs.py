"""Every example in the README and the docs runs, and prints what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|console|toml) ?([^\n]*)\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def named(page):
    return str(page.relative_to(ROOT))


def squeezed(text):
    return " ".join(text.split())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def output_of(command, run):
    if command.startswith("farout ") and not re.search(r"[|<>&*]", command):
        return run(command.removeprefix("farout "), status=None).output
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    done = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=named
)
def test_the_examples_run(page, folder, run):
    shutil.copytree(ROOT / "examples", folder / "examples")
    names = {"__name__": "example"}
    for language, title, text in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(text, named(page), "exec"), names)
        elif language == "toml" and title:
            Path(title).write_text(text)
        for example in (
            text.replace("\\\n", "").split("$ ", 1)[1].split("\n$ ")
            if language == "console"
            else ()
        ):
            command, *shown = example.splitlines()
            printed = squeezed(output_of(command, run))
            for piece in re.split(r"\n|\.\.\.", "\n".join(shown)):
                assert squeezed(piece) in printed, f"{command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
