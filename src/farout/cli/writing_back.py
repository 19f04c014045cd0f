"""`clean --update` and `clean --sql`."""

import shlex
from pathlib import Path
from typing import NamedTuple

from farout.cli.stderr import note
from farout.errors import OptionError
from farout.tables.changelog.log import log_beside
from farout.tables.source import Source
from farout.text import counted, printable
from farout.treatment.cleaning import Cleaning


class WriteBack(NamedTuple):
    log: str
    script: str | None

    @classmethod
    def asked(
        cls, update: bool, sql: str | None, log: str | None, out: str | None
    ) -> "WriteBack | None":
        if sum([update, sql is not None, out is not None]) > 1:
            raise OptionError("Give only one of -o, --update and --sql.")
        if sql is not None:
            return cls(log or str(log_beside(Path(sql))), sql)
        if update and not log:
            raise OptionError("--update needs --log FILE, from which farout undo can take it back.")
        if log and not update:
            raise OptionError("--log goes with --update or --sql. A file's log is put beside it.")
        return cls(log, None) if log else None

    def require_database(self, source: Source) -> None:
        from farout.tables.database.updating import updatable

        updatable(source)

    def deliver(self, cleaned: Cleaning, overwrite: bool) -> str:
        """Gives the line that says what was done."""
        from farout.tables.database.updating import updatable

        source = updatable(cleaned.table.source)
        if self.script is None:
            done = cleaned.update(self.log, overwrite=overwrite)
            said = f"Updated {counted(done.rows, 'row')} of {source.name}, and wrote {self.log}."
        else:
            done = cleaned.write_sql(self.script, self.log, overwrite=overwrite)
            said = (
                f"Wrote {self.script}, which changes {counted(done.rows, 'row')}, and {self.log}."
            )
        note(done.notes)
        undo = shlex.join(["farout", "undo", str(source.database), "--log", self.log])
        return printable(f"{said} To go back: {undo}")
