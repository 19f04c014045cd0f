"""One HTML document that holds its own style and script, and may load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from farout.report.phrases import excerpt, outcome_of, plausible, spelled
from farout.text import counted

if TYPE_CHECKING:
    from jinja2 import Environment

SHARED_STYLES, SHARED_SCRIPTS = (
    ("base.css", "card.css"),
    ("dom.js", "plot.js", "pictures.js", "card.js"),
)


class Page(NamedTuple):
    html: str
    policy: str
    """The Content-Security-Policy, which the document also carries."""


@cache
def templates(package: str = "farout.report") -> "Environment":
    """The templates and assets of a package, and those of the report. Everything is escaped."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    homes = [
        (each, folder) for each in (package, "farout.report") for folder in ("templates", "assets")
    ]
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(*home) for home in homes]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(excerpt=excerpt, spelled=spelled, counted=counted)
    environment.filters.update(outcome_of=outcome_of, plausible=plausible, thousands="{:,}".format)
    return environment


def rendered(
    environment: "Environment", name: str, scripts: Sequence[str], allowed: str = "", **content: Any
) -> Page:
    """The template `name`.html, with `name`.css and the scripts after the shared ones."""
    style = _joined(environment, [*SHARED_STYLES, f"{name}.css"])
    script = '"use strict";\n' + _joined(environment, [*SHARED_SCRIPTS, *scripts])
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        f"base-uri 'none'; form-action 'none'{allowed and '; ' + allowed}"
    )
    template = environment.get_template(f"{name}.html")
    return Page(template.render(style=style, script=script, policy=policy, **content), policy)


def _joined(environment: "Environment", names: Sequence[str]) -> str:
    assert environment.loader is not None
    return "\n".join(environment.loader.get_source(environment, name)[0] for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
