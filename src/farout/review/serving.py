"""Starting a review: the decisions file, the socket and the browser."""

import os
import socket
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path

from farout.errors import MissingExtraError, OptionError
from farout.requiring import require_count
from farout.result import Result
from farout.review.session import Session
from farout.tables.files.atomic import refuse_inputs, refuse_unwritable
from farout.treatment.decisions import Decisions

DECISIONS_SUFFIX, RULES_SUFFIX = ".decisions", ".rules.toml"
"""No table format has them, so that a folder or glob of parts does not take the files for one."""


def review(
    result: Result,
    decisions: str | os.PathLike[str] | None = None,
    *,
    rules: str | os.PathLike[str] | None = None,
    port: int = 0,
    browser: bool = True,
) -> Decisions:
    """Serve the page until interrupted, and give the decisions then in force.

    The address is printed. `decisions` is their file, by default beside the table's; it is
    created if absent. Scan without `decisions=`, which would hide the findings that were kept.
    `rules` is the file to which rules made on the page are added, by default beside the table's.
    """
    require_flask()
    require_count("port", port, 0, 65535)
    path = decisions_path(result, decisions)
    refuse_inputs(path, result.table.source)
    refuse_unwritable(path)
    with _listening(port) as listener:
        Decisions(path).add([])  # If it cannot be written, that is said before any deciding.
        session = Session(result, path, rules_path(result, rules))
        _serve(session, listener, browser)
    return session.decisions


def require_flask() -> None:
    if find_spec("flask") is None or find_spec("tomlkit") is None:
        raise MissingExtraError("The review page", "review")


def decisions_path(result: Result, given: str | os.PathLike[str] | None = None) -> Path:
    """The one given, or else one beside the table's file or folder, or in the working folder."""
    return Path(f"{_home(result)}{DECISIONS_SUFFIX}" if given is None else given)


def rules_path(result: Result, given: str | os.PathLike[str] | None = None) -> Path:
    """The one given, or else one in the usual place of the decisions."""
    return Path(f"{_home(result)}{RULES_SUFFIX}" if given is None else given)


def _home(result: Result) -> Path:
    source = result.table.source
    if source.home:
        return source.home
    home: Path | None = getattr(source, "folder", None) or source.parts[0].path
    if (
        home is None
        or not (home.is_file() or home.is_dir())
        or Path.cwd().is_relative_to(home.resolve())
    ):
        return Path("table")
    return home


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OptionError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another, or 0 for any that is free."
        ) from None


def _serve(session: Session, listener: socket.socket, browser: bool) -> None:
    from werkzeug.serving import WSGIRequestHandler, make_server

    from farout.review.access import Access
    from farout.review.app import create_app

    class Handler(WSGIRequestHandler):
        disable_nagle_algorithm = True

        def log(self, type: str, message: str, *args: object) -> None:
            """Requests are not logged: their addresses hold the token."""

    host, port = listener.getsockname()
    access = Access(port)
    app = create_app(session, access)
    server = make_server(host, port, app, True, request_handler=Handler, fd=listener.fileno())
    print(access.url, flush=True)
    if browser:  # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[access.launch_url], daemon=True).start()
    if session.desk.learning.active:  # So that the first answer need not wait for the scores.
        threading.Thread(target=session.desk.learning.queue, daemon=True).start()
    server.serve_forever()  # Returns on Ctrl-C.
