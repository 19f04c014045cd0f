"""The page and its requests. Only this run's own page, on this computer, is answered."""

import secrets
import tempfile
import threading
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, redirect, request, send_file
from werkzeug.exceptions import HTTPException

from farout.errors import FaroutError
from farout.report.page import Page, rendered, templates
from farout.report.phrases import excerpt
from farout.report.topics import title, totals
from farout.review.desk import PAGE, Desk
from farout.review.exporting import export
from farout.review.listing import Filter

# A request is a filter and a note at most.
MOST_REQUEST_BYTES = 100_000
# Columns offered in the filter, those with the most findings first.
MOST_CHOICES = 500


class Door:
    """Who may come in. Another site can make a browser send requests here, and can point its own
    name at this address, but it knows no token and cannot choose the Host or Origin."""

    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self._tickets = [secrets.token_urlsafe(24)]
        self._hosts = [name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self._hosts[0]}/?token={self.token}"
        self.launch_url = f"http://{self._hosts[0]}/?ticket={self._tickets[0]}"
        """Works once, because other users can read the command that starts a browser."""

    def check(self) -> Any:
        host = request.headers.get("Host")
        own = f"http://{host}"
        if host not in self._hosts or request.headers.get("Origin", own) != own:
            abort(403, "This page answers only itself, at the address that farout printed.")
        if any(_same(request.args.get("ticket", ""), ticket) for ticket in self._tickets):
            self._tickets.clear()
            return redirect(self.url)
        if not _same(request.headers.get("X-Token") or request.args.get("token", ""), self.token):
            abort(403, "This address is not from this run. Open the one that farout printed.")
        return None


def create_app(desk: Desk, decisions: Path, door: Door) -> Flask:
    app, page, lock = Flask(__name__, static_folder=None), _page(desk, decisions), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES
    app.before_request(door.check)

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
        text = str(getattr(error, "description", error)).encode(errors="backslashreplace")
        return Response(text, status, mimetype="text/plain")

    @app.get("/")
    def home() -> str:
        return page.html

    @app.get("/revision")
    def revision() -> Any:
        return {"revision": desk.revision}

    @app.post("/view")
    def view() -> Any:
        wanted, body = _asked()
        with lock:
            return desk.view(wanted, body.get("at"), body.get("step") or 0)

    @app.post("/decide")
    def decide() -> Any:
        wanted, body = _asked()
        if (body.get("at") is None) != (body.get("all") is True):
            abort(400, "Name one finding, or ask for all.")
        action, value, note = (str(body.get(name, "")) for name in ("action", "value", "note"))
        with lock:  # Half a surrogate pair, which a browser may send, cannot be stored.
            note = note.strip().encode(errors="replace").decode()
            return desk.decide(wanted, body.get("at"), action, value, note)

    @app.post("/undo")
    def undo() -> Any:
        wanted, _ = _asked()
        with lock:
            return desk.undo(wanted)

    @app.post("/export")
    def save() -> Any:
        with lock:
            written = export(desk.result, decisions, decisions.parent)
        said = f"Wrote {written.path} and its change log, {written.log.name}."
        return {"said": " ".join([said, *written.notes])}

    @app.post("/download")
    def download() -> Response:
        folder = tempfile.TemporaryDirectory(prefix="farout-", ignore_cleanup_errors=True)
        with lock:
            path = export(desk.result, decisions, Path(folder.name)).path
        response = send_file(path, "application/octet-stream", True, excerpt(path.name, 200))
        response.direct_passthrough = False  # Or the folder would not be removed.
        response.call_on_close(folder.cleanup)
        return response

    return app


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _asked() -> tuple[Filter, dict[str, Any]]:
    body = request.get_json()
    try:
        return Filter(**body.get("filter", {})), body
    except (AttributeError, TypeError):
        abort(
            400, "A request is an object, whose filter has a topic, column, grade, state or search."
        )


def _page(desk: Desk, decisions: Path) -> Page:
    tallied = desk.listing.findings.group_by("topic", "column").len()
    result, shown = desk.result, len(desk.listing.rows)
    notes = [*desk.ledger.notes, *(question.text for question in result.questions), *result.notes]
    if shown < len(result.found):
        notes.insert(0, f"Only the worst {shown:,} of {len(result.found):,} findings are listed.")
    columns = list(totals(tallied, "column").items())[:MOST_CHOICES]
    data = {
        "page": PAGE,
        "topic": [(key, title(key), count) for key, count in totals(tallied, "topic").items()],
        "column": [(name, excerpt(name), count) for name, count in columns],
    }
    return rendered(
        templates("farout.review"),
        "review",
        ["screen.js", "review.js"],
        "connect-src 'self'",
        table=result.name,
        decisions=decisions.name,
        notes=notes,
        stale=bool(desk.ledger.notes),
        data=data,
    )
