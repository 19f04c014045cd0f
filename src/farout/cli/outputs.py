"""The outputs that `scan` and `clean` share."""

import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from farout.cli.failing import Failing, failing_options
from farout.cli.options import together
from farout.cli.stderr import note
from farout.errors import OptionError, OutputError
from farout.methods.protocol import Question
from farout.report.terminal import MOST_EVENTS
from farout.result import Cleaned, Result
from farout.tables.database.address import Database
from farout.tables.files.atomic import refuse_standard_input
from farout.tables.files.stores import refuse_url
from farout.text import listed
from farout.urls import in_store

C = TypeVar("C", bound=Callable[..., Any])

MOST_QUESTIONS = 3


def output_options(command: C) -> C:
    return together(
        click.option("--json", is_flag=True, help="Print one JSON object instead of the summary."),
        click.option("--findings", metavar="FILE", help="Write every finding as a table."),
        click.option("--report", metavar="FILE.html", help="Write a report to send."),
        click.option("--plot", metavar="FILE.png", help="Write the plots as PNG, SVG or PDF."),
        click.option("--steps", is_flag=True, help="Print the working of a column method."),
        click.option(
            "--top",
            type=click.IntRange(0),
            default=MOST_EVENTS,
            metavar="N",
            show_default=True,
            help="Events to list.",
        ),
        failing_options,
    )(command)


def refuse_clashes(
    read: Iterable[str | Path | Database | None], written: Iterable[str | None]
) -> None:
    """No output may replace an input or another output, and each needs its folder."""
    files = (each.path if isinstance(each, Database) else each for each in read)
    taken = {Path(path).resolve() for path in files if path}
    for path in filter(None, written):
        refuse_url(path)
        if (resolved := Path(path).resolve()) in taken:
            raise OutputError(f"{path} is an input, or is named twice. Choose another name.")
        refuse_standard_input(Path(path))
        if not (resolved.parent.is_dir() or in_store(path)):
            raise OutputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        taken.add(resolved)


def terminal_width() -> int:
    """Text that goes to a file or a pipe is not wrapped, so that it can be searched."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000


@dataclass(frozen=True)
class Outputs:
    json: bool
    findings: str | None
    report: str | None
    plot: str | None
    steps: bool
    top: int
    failing: Failing
    overwrite: bool

    @classmethod
    def taken_from(cls, options: dict[str, Any], *more: str | None, overwrite: bool) -> "Outputs":
        """Removes its own options, and checks the paths, `more` too, before any long work."""
        options["failing"] = Failing.taken_from(options, by_model=bool(options["model"]))
        options["overwrite"] = overwrite
        outputs = cls(**{name: options.pop(name) for name in cls.__dataclass_fields__})
        if outputs.json and outputs.steps:
            raise OptionError("--steps prints text, so it cannot go with --json.")
        read = [options[name] for name in ("file", "rules", "decisions", "model")]
        refuse_clashes(read, [outputs.findings, outputs.report, outputs.plot, *more])
        if outputs.findings and not overwrite:
            from farout.report.listing import FINDINGS_HEADER
            from farout.tables.writing.replacing import refuse_other_table

            refuse_other_table(Path(outputs.findings), FINDINGS_HEADER, "findings")
        if outputs.report:
            from farout.report.html import require_html

            require_html(outputs.report)
        if outputs.plot:
            from farout.report.plots.canvas import require_image

            require_image(outputs.plot)
        return outputs

    def write(
        self, result: Result, cleaned: Cleaned | None = None, *, silent: bool = False
    ) -> None:
        """The files, the notes unless it is to be `silent`, and the JSON or the steps."""
        from farout.report.listing import json_pieces

        self.failing.require_shifts(result.checks_shifts)
        steps = result.steps() if self.steps else None
        if self.findings:
            result.write_findings(self.findings, overwrite=self.overwrite)
        if self.report:
            (cleaned or result).report(self.report)
        if self.plot:
            (cleaned or result).plot(self.plot)
        if not silent:
            note(result.notes)
            note(_asked(result.questions), "Question")
        if steps:
            click.echo(steps + "\n")
        for piece in json_pieces(result) if self.json else ():
            click.echo(piece.encode(), nl=False)

    def exit_status(self, result: Result) -> int:
        return self.failing.status_of(result)


def _asked(questions: Sequence[Question]) -> list[str]:
    """Each question with how to answer it; but many are asked as one."""
    import json

    def how(question: Question) -> str:
        key = json.dumps(question.column, ensure_ascii=False)
        value = f"{question.value:g}"
        return (
            f"Answer in a --rules file: columns.{key}.missing = [{value}] for yes,"
            f" or columns.{key}.fine = [{value}, {value}] for no."
        )

    if len(questions) <= MOST_QUESTIONS:
        return [f"{question.text} {how(question)}" for question in questions]
    names = listed([question.column for question in questions], 20)
    return [f"Many rows have 0 in {names}. Does it stand for missing in any? {how(questions[0])}"]
