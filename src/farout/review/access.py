"""Only this run's own page, on this computer, is answered."""

import secrets
from typing import Any

from flask import abort, redirect, request


class Access:
    """Who is answered. Another site can make a browser send requests here, and can point its own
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


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
