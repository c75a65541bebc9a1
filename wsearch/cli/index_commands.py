"""The commands that make, describe and change an index."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import wsearch
from wsearch.cli.options import (
    Force,
    Format,
    FormatChoice,
    IndexFolder,
    Scheduler,
    TableFile,
)
from wsearch.cli.sources import check_not_an_input, cluster
from wsearch.cli.stderr import inert, say
from wsearch.cli.tuning_commands import tune_and_report
from wsearch.common.errors import InputError
from wsearch.common.names import as_list, counted
from wsearch.schema.options import BuildOptions
from wsearch.table.options import Reading
lazy from wsearch.cli import stdout
lazy from wsearch.storage.folder import Folder
lazy from wsearch.table.write import in_parts, write_file


def example(
    file: Annotated[Path, Argument(help="Where to write it.")] = Path("people.csv"),
    force: Force = False,
) -> None:
    """Write a table of 5,000 generated people to try things on.

    \b
    wsearch example people.csv
    """
    if file.exists() and not force:
        raise InputError(f"{file} already exists. Pass --force to replace it.")
    people = wsearch.example()
    write_file([people], file)
    say(f"Wrote {len(people):,} generated people to {file}.")


def build(
    table: TableFile,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The index's folder. Default: indexes/<table name>."),
    ] = None,
    force: Force = False,
    tune: Annotated[
        bool, Option("--tune", help="Also learn the weights not given with -w.")
    ] = False,
    options: BuildOptions,
    scheduler: Scheduler = None,
) -> None:
    """Make an index of a table.

    \b
    wsearch build people.csv --features age,height,weight --target systolic_bp -w height=3
    """
    if output is None and table == "-":
        raise InputError("Standard input has no name to give the index. Pass --output FOLDER.")
    if tune and scheduler:
        raise InputError(
            "--tune does not run on a cluster. Tune a sample, and pass its weights with -w."
        )
    folder = output or Path("indexes", Path(Path(table).resolve().name.removesuffix(".gz")).stem)
    Folder(folder).check_writable(None, overwrite=force)
    with cluster(scheduler, table) as client:
        index = (
            wsearch.distributed.build(table, client=client, **options)
            if client
            else wsearch.build(table, **options)
        )
        if tune:
            tune_and_report(index, as_list(options.get("weights")), seed=0, options={})
        index.save(folder, overwrite=force)
        _describe(index, folder, Format.table)


def info(folder: IndexFolder, format: FormatChoice = None, scheduler: Scheduler = None) -> None:
    """Show each column's role, kind, scale, blanks and weight.

    \b
    wsearch info indexes/people
    """
    with cluster(scheduler, folder) as client:
        _describe(
            wsearch.distributed.load(folder, client=client) if client else wsearch.load(folder),
            folder,
            format,
        )


def _describe(index: Any, folder: Path, format: Format | None) -> None:
    summary = f"{folder}: {counted(len(index), 'row')}, {counted(len(index.features), 'feature')}"
    summary += f"; tuned: {index.settings}" if index.settings else ""
    if stdout.chosen(format) is Format.table:
        stdout.show_text(inert(summary))
    else:
        say(summary)
    stdout.emit([index.info()], format)


def add(
    folder: IndexFolder,
    table: TableFile,
    *,
    replace: Annotated[bool, Option("--replace", help="Update the rows whose ids exist.")] = False,
    options: Reading,
) -> None:
    """Add a table's rows to an index.

    \b
    wsearch add indexes/people more.csv
    """
    with wsearch.edit(folder) as index:
        before = len(index)
        n_given = index.add(table, replace=replace, **options)
    n_added = len(index) - before
    replaced = f" and replaced {n_given - n_added:,}" if replace else ""
    say(f"Added {counted(n_added, 'row')}{replaced}. {folder} now has {len(index):,}.")


def remove(folder: IndexFolder, ids: Annotated[list[str], Argument(metavar="ID...")]) -> None:
    """Remove rows from an index and from its files.

    \b
    wsearch remove indexes/people 1042 1043
    """
    with wsearch.edit(folder) as index:
        before = len(index)
        index.remove(ids)
    say(f"Removed {counted(before - len(index), 'row')}. {folder} now has {len(index):,}.")


def export(
    folder: IndexFolder,
    file: Annotated[
        Path | None, Argument(help="Its extension gives the format. Default: stdout.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The same as FILE.")] = None,
    format: FormatChoice = None,
) -> None:
    """Write out all the stored records.

    \b
    wsearch export indexes/people everyone.csv
    """
    check_not_an_input(file or output, folder)
    index = wsearch.load(folder)
    if path := file or output:
        stdout.check_format(format, path)
        index.export(path)
    elif stdout.chosen(format) is Format.csv:
        stdout.emit_bytes(index.export)
    else:
        stdout.emit(in_parts(index.records), format)
