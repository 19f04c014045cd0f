import os
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from farout.cli import main

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, but for the example table."""
    shutil.copy(EXAMPLES / "parcels.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(folder):
    """Runs a farout command line in `folder`, and checks its exit status (None: any but 2)."""

    def invoke(line, status=0, input=None):
        outcome = CliRunner().invoke(main, shlex.split(line), input, catch_exceptions=False)
        assert outcome.exit_code in ((0, 1) if status is None else (status,)), outcome.output
        return outcome

    return invoke


def pytest_runtest_setup(item):
    if item.get_closest_marker("server") and not os.environ.get("FAROUT_SERVERS"):
        pytest.skip("needs a PostgreSQL, MariaDB or S3 server: run make test-servers")
