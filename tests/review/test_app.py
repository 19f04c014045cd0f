import json
import socket
from pathlib import Path

import polars as pl
import pytest

import farout
from farout.review import serving
from farout.review.access import Access
from farout.review.app import create_app
from farout.review.session import Session

HOME = "http://127.0.0.1:8123"
KEEP = {"at": 0, "action": "keep"}


@pytest.fixture
def access():
    return Access(8123)


@pytest.fixture
def ask(folder, access):
    """Sends a request to the application itself, with no socket."""
    session = Session(farout.scan("parcels.csv", "iqr"), folder / "kept", folder / "rules.toml")
    client = create_app(session, access).test_client()

    def send(path, json=None, **headers):
        headers = {"X-Token": access.token} | headers
        method = "GET" if json is None else "POST"
        return client.open(path, HOME, method=method, json=json, headers=headers)

    return send


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Token": ""},
        {"X-Token": "wrong \xe9"},
        {"X-Token": Access(8123).token},
        {"Host": "elsewhere.invalid:8123"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_stranger_can_neither_read_nor_decide(ask, headers):
    for path, body in (("/", None), ("/view", {}), ("/decide", KEEP), ("/download", {})):
        assert ask(path, body, **headers).status_code == 403
    assert not Path("kept").exists()
    assert ask("/decide", KEEP, Origin=HOME).status_code == 200


def test_no_file_is_served(ask):
    for path in ("/parcels.csv", "/static/review.js", "/../parcels.csv", "/kept"):
        assert ask(path).status_code == 404


def test_the_address_given_to_a_browser_works_once(ask, access):
    path = access.launch_url.removeprefix(HOME)
    assert ask(path, **{"X-Token": ""}).location == access.url
    assert ask(path, **{"X-Token": ""}).status_code == 403


def test_the_page_cannot_be_framed_or_load_anything(ask):
    policy = ask("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"action": "drop"},
        {"at": -(10**9), "action": "keep"},
        {"at": 10**9, "action": "keep"},
        {"at": "0", "action": "keep"},
        {"at": 0, "action": "burn"},
        KEEP | {"filter": {"colour": "red"}},
        KEEP | {"filter": {"column": [1]}},
    ],
)
def test_a_malformed_request_decides_nothing(ask, body):
    assert ask("/decide", body).status_code == 400
    assert not Path("kept").exists()


def test_an_export_never_replaces_a_file(ask):
    Path("parcels.clean.csv").write_text("mine")
    ask("/decide", KEEP)
    assert "parcels.clean-2.csv" in ask("/save", {}).json["said"]
    assert Path("parcels.clean.csv").read_text() == "mine"
    assert Path("parcels.clean-2.csv").read_bytes() == Path("parcels.csv").read_bytes()


def test_a_download_leaves_no_copy_behind(ask, folder, monkeypatch):
    (folder / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder / "temporary"))
    ask("/decide", {"at": 0, "action": "drop"})
    with ask("/download", {}) as response:
        assert (
            response.data[: json.loads(response.headers["X-Export"])["files"][0][1]].count(b"\n")
            == 400
        )
    assert not list((folder / "temporary").iterdir())


def test_the_server_listens_on_the_loopback_alone(run, monkeypatch):
    bound = []
    monkeypatch.setattr(
        "werkzeug.serving.BaseWSGIServer.serve_forever",
        lambda server: (bound.append(server.socket.getsockname()), server.server_close()),
    )
    printed = run("review parcels.csv --method iqr --no-browser").stdout
    ((host, port),) = bound
    assert host == "127.0.0.1"
    assert printed.startswith(f"http://127.0.0.1:{port}/?token=")
    assert not len(farout.Decisions.load("parcels.csv.decisions"))


def test_decisions_go_beside_the_file_or_folder(folder):
    (folder / "parts").mkdir()
    (folder / "parts" / "a.csv").write_bytes(Path("parcels.csv").read_bytes())
    homes = {
        "parcels.csv": "parcels.csv",
        "parts": "parts",
        "parts/*.csv": "parts",
        "*.csv": "table",
    }
    for table, home in homes.items():
        path = serving.decisions_path(farout.scan(table, "iqr"))
        assert path.absolute() == folder / f"{home}.decisions"


def test_what_would_stop_a_review_is_said_at_the_start(run, monkeypatch):
    command, before = (
        "review parcels.csv --method iqr --no-browser",
        Path("parcels.csv").read_bytes(),
    )
    assert "is an input" in run(f"{command} --decisions parcels.csv", 2).stderr
    assert Path("parcels.csv").read_bytes() == before
    assert "no folder" in run(f"{command} --decisions absent/kept", 2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run(f"{command} --port {taken.getsockname()[1]}", 2).stderr
    monkeypatch.setattr(serving, "find_spec", lambda name: None)
    assert "farout[review]" in run(command, 2).stderr


def test_a_tab_that_has_not_seen_a_new_rule_decides_nothing(ask):
    seen = ask("/view", {}).json["scan"]
    ask("/rule", {"ranges": [{"column": "weight_kg", "low": "20", "high": "9000"}]})
    assert "changed meanwhile" in ask("/decide", KEEP | {"scan": seen}).text
    assert not Path("kept").exists()


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"ranges": [{"column": "weight_kg", "low": "9", "high": "1"}]},
        {"ranges": [{"column": "weight_kg", "low": "", "high": "1"}]},
        {"ranges": [{"column": "depot", "low": "1", "high": "2"}]},
        {"ranges": [3]},
        {"answers": [[0, True]]},
    ],
)
def test_a_malformed_rule_is_not_saved(ask, body):
    assert ask("/rule", body).status_code == 400
    assert not Path("rules.toml").exists()


def test_the_next_review_uses_the_rules_that_this_one_saved(run, monkeypatch):
    monkeypatch.setattr("werkzeug.serving.BaseWSGIServer.serve_forever", lambda s: s.server_close())
    Path("t.csv").write_text("a;b\n" + "1,5;2\n2,5;3\n" * 5 + "900;2\n")
    command = "review t.csv --method iqr --decimal , --no-browser"
    assert "1 row needs a look" in run(command).stderr
    Path("t.csv.rules.toml").write_text("columns.a.fine = [0, 1000]\n")
    assert "No row needs a look" in (said := run(command).stderr)
    assert "--rules" in said


def test_every_rule_in_the_file_is_listed_and_can_be_removed(folder):
    (folder / "rules.toml").write_text(
        'unique = ["parcel_id"]\n'
        "[[columns.weight_kg]]\nmax = 70\n"
        "[[columns.weight_kg]]\nwhere = 'insured = 1'\nfine = [20, 32]\n"
        "[[checks]]\nholds = 'total_fee > 0'\n"
    )
    result = farout.scan("parcels.csv", "iqr", rules="rules.toml")
    session = Session(result, folder / "kept", folder / "rules.toml")
    rules = session.rulebook.listed()
    assert rules == [
        "weight_kg: max = 70",
        "weight_kg: 20 to 32 is fine, where insured = 1",
        "No two rows share their parcel_id",
        "Check: total_fee > 0",
    ]
    for at in (1, 2, 0, 0):
        session.remove_rule(at)
        del rules[at]
        assert session.rulebook.listed() == rules


def test_the_export_of_a_watchs_open_rows_says_that_it_is_not_the_whole_table(folder, access):
    parcels = pl.read_csv("parcels.csv")
    for table in (parcels.head(300), parcels):
        farout.watch(table, "state", "iqr", k=9)
    session = Session(farout.history("state").pending, folder / "kept", folder / "rules.toml")
    client = create_app(session, access).test_client()
    answer = client.post("/preview", HOME, json={}, headers={"X-Token": access.token})
    assert "holds only the 1 row under review" in answer.json["said"]
