"""Options that several commands share. Those of methods and readers come from their fields."""

import csv
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import Field, fields
from functools import cache, wraps
from inspect import signature
from itertools import pairwise
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

import click

from farout.catalogue import METHODS
from farout.errors import OptionError
from farout.methods.registry import method_class
from farout.tables.database.address import Database, as_database
from farout.tables.files.options import Reading

C = TypeVar("C", bound=Callable[..., Any])


class NameList(click.ParamType):  # type: ignore[type-arg]
    """Names between commas. One with a comma in it goes in double quotes."""

    name = "names"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, ...]:
        return tuple(next(csv.reader([value]), ())) if isinstance(value, str) else value


class Number(click.ParamType):  # type: ignore[type-arg]
    """Whatever is not a number is passed on, for the method to accept or to explain."""

    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
        return value


def together(*options: Callable[[C], C]) -> Callable[[C], C]:
    def decorate(command: C) -> C:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def names_option(flag: str, help: str) -> Callable[[C], C]:
    """Takes `a,b`, and may be repeated. The command gets a list, or None."""

    def flattened(_: object, __: object, lists: Sequence[Sequence[str]]) -> list[str] | None:
        return [name for names in lists for name in names] or None

    return click.option(flag, type=NameList(), multiple=True, callback=flattened, help=help)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Without the options that the user left out, so that the library's defaults hold."""
    said = {name: value for name, value in options.items() if value is not None}
    if said.pop("no_time", False):
        if "time" in said:
            raise OptionError("Give --time or --no-time, not both.")
        said["time"] = False
    return said


def _from_field(field: Field[Any], help: str) -> Callable[[C], C]:
    flag = "--" + field.name.replace("_", "-")
    kinds = [get_origin(kind) or kind for kind in (field.type, *get_args(field.type))]
    if bool in kinds:
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=help)
    if Sequence in kinds:
        return names_option(flag, help)
    numeric = Literal not in kinds and (int in kinds or float in kinds)
    return click.option(flag, type=Number() if numeric else str, help=help)


class MethodCommand(click.Command):
    """Has every method's options after --method. Finding them imports every method, which is put
    off for as long as the command line has only the command's own options and its method's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {word.partition("=")[0] for word in args if word.startswith("-")}
        named = [after for word, after in pairwise(args) if word == "--method" and after in METHODS]
        for methods in () if ctx.resilient_parsing else ((), tuple(named or ["auto"])):
            params = [*self.params, *_method_fields(methods)]
            if flags <= {flag for each in params for flag in (*each.opts, *each.secondary_opts)}:
                ctx.meta[__name__] = methods
                break
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        params = super().get_params(ctx)
        at = [each.name for each in params].index("method") + 1
        return [*params[:at], *_method_fields(ctx.meta.get(__name__, tuple(METHODS))), *params[at:]]


@cache
def _method_fields(methods: tuple[str, ...]) -> list[click.Parameter]:
    sharing: dict[str, list[tuple[str, Field[Any]]]] = {}
    for name in methods:
        for field in fields(method_class(name)):
            sharing.setdefault(field.name, []).append((name, field))
    holder = click.Command(None)
    for users in sharing.values():
        _from_field(users[0][1], _described(users))(holder)
    return holder.params


def _described(users: Sequence[tuple[str, Field[Any]]]) -> str:
    meanings: dict[str, list[str]] = {}
    for name, field in users:
        meaning = field.metadata["help"].rstrip(".")
        if get_origin(field.type) is Literal:
            meaning += f" ({', '.join(get_args(field.type))})"
        default = "" if field.default is None else f" [{field.default}]"
        meanings.setdefault(meaning[0].lower() + meaning[1:] + default, []).append(name)
    return " ".join(f"{', '.join(names)}: {meaning}." for meaning, names in meanings.items())


def reading_options(command: C) -> C:
    """How to read FILE, and where to run. The cluster arrives as `client`. A table in a database
    arrives as a `Database` in `file`, and `key` arrives too only if the command asks for it."""
    return together(
        click.option("--table", metavar="NAME", help="The table or view, if FILE is a database."),
        click.option("--query", metavar="SQL", help="Read the rows of this SELECT instead."),
        names_option("--key", "The columns that name a row, if not the primary key."),
        *(
            _from_field(field, field.metadata["help"])
            for field in fields(Reading)
            if field.metadata
        ),
        click.option("--cluster", "client", metavar="ADDRESS", help="Run on this Dask scheduler."),
    )(_locating(command))


def _locating(command: C) -> C:
    @wraps(command)
    def located(file: str, table: str | None, query: str | None, key: Any, **options: Any) -> Any:
        if own_key := "key" in signature(command).parameters:
            options["key"] = key
        if as_database(file) or table is not None or query is not None or (key and not own_key):
            return command(file=Database(file, table, query, key), **options)
        return command(file=file, **options)

    return cast(C, located)


def column_options(command: C) -> C:
    return together(
        names_option("--columns", "Use only these columns; numbers named here are measures."),
        names_option("--ignore", "Leave these columns out."),
        names_option("--by", "Take each group of rows with equal values in these on its own."),
    )(command)


def method_options(command: C) -> C:
    """For a `MethodCommand`."""
    return together(
        click.option("--method", metavar="NAME", help=f"One of {', '.join(METHODS)}. [auto]"),
        names_option("--time", "The column that orders the rows, or a year, month and day."),
        names_option("--series", "The columns that name each series."),
        click.option("--no-time", is_flag=True, default=None, help="Take no account of time."),
        click.option("--rules", metavar="FILE", help="Standing knowledge of the table, in TOML."),
    )(command)


def scan_options(command: C) -> C:
    """Everything that decides what is found; `cli.scan.scanned` takes them."""
    return together(
        click.argument("file"),
        column_options,
        method_options,
        click.option("--model", metavar="FILE", help="Judge by a saved model, instead of fitting."),
        click.option("--decisions", metavar="FILE", help="An expert's decisions, from a review."),
        names_option("--keep", "Copy these columns into the findings."),
        reading_options,
    )(command)
