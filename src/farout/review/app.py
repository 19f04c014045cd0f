"""The page and its requests."""

import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import Any

import polars as pl
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from farout.errors import FaroutError, OptionError
from farout.report.cards import Plain
from farout.report.overview import notes_apart
from farout.report.page import Page, rendered, templates
from farout.report.phrases import excerpt, outcome_of
from farout.report.topics import QUEUED, SECTIONS, title, totals
from farout.requiring import require_count
from farout.review.access import Access
from farout.review.desk import PAGE, Desk
from farout.review.exporting import cleaned_by, export, takes_script
from farout.review.listing import Filter
from farout.review.ranges import fine_ranges
from farout.review.session import Session
from farout.review.typed import typed_value
from farout.rules.amending import Amendment
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.writing.treated import Written
from farout.text import counted

# A request is a filter, and some notes or ranges, at most.
MOST_REQUEST_BYTES = 1_000_000
# Columns offered in the filter, those with the most findings first.
MOST_CHOICES = 500
VALUES_ONLY_STATUS = 409
"""The answer to an export that can only be written as the table's values."""
DOWNLOAD_BLOCK = 1 << 20

Action = Callable[[Session, Filter, Plain], Any]


def create_app(session: Session, access: Access) -> Flask:
    app, page = Flask(__name__, static_folder=None), _page(session)
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    app.before_request(access.check)

    @app.after_request
    def guarded(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = f"{page.policy}; frame-ancestors 'none'"
        response.headers["Cache-Control"] = "no-store"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(FaroutError)
    def refused(error: Exception) -> Response:
        status = error.code if isinstance(error, HTTPException) else 400
        text = str(getattr(error, "description", error))
        if isinstance(error, UnsafeEditError):
            status, text = VALUES_ONLY_STATUS, error.args[0]
        return Response(text.encode(errors="backslashreplace"), status, mimetype="text/plain")

    app.add_url_rule("/", "home", lambda: page.html)
    app.add_url_rule("/revision", "revision", lambda: {"revision": session.revision})
    deciding = view, decide, withdraw, undo, redo, explore
    for action in (*deciding, ranges, rule, rules, unrule, preview, save, download):
        name = action.__name__
        app.add_url_rule(f"/{name}", name, partial(_answer, session, action), methods=["POST"])
    return app


def _answer(session: Session, action: Action) -> Any:
    body = request.get_json()
    try:
        wanted = Filter(**body.get("filter", {}))
    except (AttributeError, TypeError):
        abort(400, f"A request is an object, whose filter may have: {', '.join(vars(Filter()))}.")
    with session.turn():
        seen = body.get("scan", session.scan), body.get("revision", session.revision)
        if seen != (session.scan, session.revision):
            if action is not view:
                abort(400, "The list changed meanwhile, so nothing was done. Look again.")
            wanted, same = Filter(), session.desk.listing.named(str(body.get("name")))
            body |= {"at": same, "step": 0}
        return action(session, wanted, body)


def _showing(action: Action) -> Action:
    """For an action that gives a view: adds what the page needs of the session."""

    @wraps(action)
    def shown(session: Session, wanted: Filter, body: Plain) -> Plain:
        view: Plain = action(session, wanted, body)
        view |= {"scan": session.scan, "revision": session.revision}
        view |= {"can_undo": session.can_undo, "can_redo": session.can_redo}
        return view if body.get("scan") == session.scan else view | _choices(session.desk)

    return shown


@_showing
def view(session: Session, wanted: Filter, body: Plain) -> Plain:
    return session.desk.view(wanted, body.get("at"), body.get("step") or 0)


@_showing
def decide(session: Session, wanted: Filter, body: Plain) -> Plain:
    if (body.get("at") is None) != (body.get("all") is True):
        abort(400, "Name one finding, or ask for all.")
    action, value, other = (str(body.get(name, "")) for name in ("action", "value", "other"))
    note = None if body.get("note") is None else _storable(body["note"])
    if not isinstance(waiting := body.get("notes", {}), dict):
        abort(400, "Notes are given by the names of their entries.")
    notes = {name: _storable(text) for name, text in waiting.items()}
    return session.desk.decide(wanted, body.get("at"), action, value, note, other, notes=notes)


def _storable(note: Any) -> str:
    """Half a surrogate pair, which a browser may send, cannot be stored."""
    return str(note).strip().encode(errors="replace").decode()


@_showing
def withdraw(session: Session, wanted: Filter, body: Plain) -> Plain:
    return session.desk.withdraw(wanted, body.get("at"), body.get("stale"))


@_showing
def undo(session: Session, wanted: Filter, _: Plain) -> Plain:
    return session.undo(wanted)


@_showing
def redo(session: Session, wanted: Filter, _: Plain) -> Plain:
    return session.redo(wanted)


@_showing
def explore(session: Session, _: Filter, __: Plain) -> Plain:
    return session.desk.explore()


def ranges(session: Session, wanted: Filter, _: Plain) -> Plain:
    return fine_ranges(session.desk, wanted)


def rules(session: Session, _: Filter, __: Plain) -> Plain:
    return {"rules": session.rulebook.listed()}


@_showing
def unrule(session: Session, _: Filter, body: Plain) -> Plain:
    before = len(session.desk.result.found)
    session.remove_rule(body.get("rule", -1))
    return _rescanned(session, before, f"Took the rule out of {session.rules.name}.")


@_showing
def rule(session: Session, _: Filter, body: Plain) -> Plain:
    """Saves ranges as fine, or the answer to a question."""
    result = session.desk.result
    try:
        amendments = []
        for each in body.get("ranges", ()):
            name = str(each["column"])
            low, high = (typed_value(each[e], name, result.table.source) for e in ("low", "high"))
            if low > high:
                raise OptionError(f"The range for {excerpt(name)} must go from low to high.")
            amendments.append(Amendment(name, "fine", (low, high)))
        for at, missing in body.get("answers", ()):
            require_count("question", at, 0, len(result.questions) - 1)
            name, value = result.questions[at].column, result.questions[at].value
            yes, no = Amendment(name, "missing", value), Amendment(name, "fine", (value, value))
            amendments.append(yes if missing else no)
    except (KeyError, TypeError, ValueError) as error:
        if isinstance(error, FaroutError):
            raise
        abort(400, "A rule is made of ranges, each a column, low and high, or of answers.")
    session.add_rules(amendments)
    saved = f"Saved {counted(len(amendments), 'rule')} in {session.rules.name}"
    return _rescanned(session, len(result.found), f"{saved}; give it to later scans with --rules.")


def _rescanned(session: Session, before: int, said: str) -> Plain:
    after = len(session.desk.result.found)
    said += f" There {'is' if after == 1 else 'are'} now {counted(after, 'finding')}"
    said += f", not {before:,}." if after != before else ", as before."
    return session.desk.view(Filter()) | {"said": said}


def preview(session: Session, _: Filter, __: Plain) -> Plain:
    result = session.desk.result
    counts = cleaned_by(result, session.decisions).counts
    said = f"In the export: {outcome_of(counts) or 'nothing changed'}."
    if result.is_excerpt:
        said += (
            f" It holds only the {counted(result.rows, 'row')} under review. For the whole table, "
            f"run farout clean on it with --decisions {session.path.name}."
        )
    return {"said": said}


def _exported(session: Session, folder: Path, body: Plain) -> Written:
    values_only, script = (body.get(name) is True for name in ("values_only", "script"))
    return export(session.desk.result, session.decisions, folder, values_only, script)


def save(session: Session, _: Filter, body: Plain) -> Plain:
    written = _exported(session, session.path.absolute().parent, body)
    said = f"Wrote {written.path} and its change log, {written.log.name}."
    return {"said": " ".join([said, *written.notes])}


def download(session: Session, _: Filter, body: Plain) -> Response:
    """The table and then its change log, in one body. A header gives their names and sizes."""
    folder = tempfile.TemporaryDirectory(prefix="farout-", ignore_cleanup_errors=True)
    written = _exported(session, Path(folder.name), body)
    files = [written.path, written.log]
    response = Response(_blocks(files), mimetype="application/octet-stream")
    about = {"files": [(each.name, each.stat().st_size) for each in files], "notes": written.notes}
    response.headers["X-Export"] = json.dumps(about)
    response.call_on_close(folder.cleanup)
    return response


def _blocks(files: list[Path]) -> Iterator[bytes]:
    for path in files:
        with path.open("rb") as file:
            yield from iter(partial(file.read, DOWNLOAD_BLOCK), b"")


def _choices(desk: Desk) -> Plain:
    """What stays the same throughout one scan: the options of each filter, and the questions."""
    events = desk.listing.events
    tallied = events.filter(pl.col("kind") != QUEUED).group_by("assessment", "topic").len()
    assessed = totals(tallied, "assessment")
    by_column = desk.listing.findings.group_by("column").agg(len=pl.col("event").n_unique())
    columns = list(totals(by_column, "column").items())[:MOST_CHOICES]
    choices = {
        "assessment": [(k, s.title, assessed[k]) for k, s in SECTIONS.items() if k in assessed],
        "topic": [(key, title(key), count) for key, count in totals(tallied, "topic").items()],
        "column": [(name, desk.cards.labels[name], count) for name, count in columns],
    }
    return {"choices": choices, "questions": [each.text for each in desk.result.questions]}


def _page(session: Session) -> Page:
    result = session.desk.result
    notes, of_fitted = notes_apart(result)
    shown = int(session.desk.listing.raised.sum())
    return rendered(
        templates("farout.review"),
        "review",
        ["screen.js", "requests.js", "entry.js", "dialogs.js", "review.js"],
        "connect-src 'self'",
        table=result.title,
        decisions=session.path.name,
        rules=session.rules.name,
        takes_script=takes_script(result.table.source),
        notes=[*notes, *(f"Of the fitted rows: {each}" for each in of_fitted)],
        shifted=result.shift_table["reason"].to_list(),
        unlisted=len(result.found) - shown,
        data={
            "page": PAGE,
            "sections": {key: section._asdict() for key, section in SECTIONS.items()},
            "takes_rules": session.takes_rules,
        },
    )
