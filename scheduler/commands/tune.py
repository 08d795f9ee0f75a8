"""`brb tune`."""

from pathlib import Path
from typing import Annotated

import typer

import brb
from scheduler.commands.options import check_output
from scheduler.commands.rules import ForceOption, RulesArgument, check_new_file, print_moves
from scheduler.commands.terminal import JsonOption, print_json, say, show_progress, warn
from scheduler.site.rules import find_rules

app = typer.Typer()


@app.command()
def tune(
    rules: RulesArgument,
    data: Annotated[Path, typer.Argument(help="A table with a column for each input, and one of targets.")],
    out: Annotated[Path, typer.Option(help="The .yaml, .csv or .xlsx file for the tuned base.")],
    target: Annotated[
        str | None, typer.Option(help="The targets' column, if it is not named as the base's output.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The time limit.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="The same seed and limit give the same result.")] = 0,
    pull: Annotated[
        float | None,
        typer.Option(min=0, help="Hold to the original this hard; 0 is not at all. By default, rows decide."),
    ] = None,
    validate: Annotated[
        bool, typer.Option(help="Keep the original unless held-out rows show a clear gain.")
    ] = True,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Refine a rule base on rated examples. Ctrl-C ends the search and keeps the best so far."""
    from brb.table_inputs import input_columns, pointing_at_cells, read_training_rows

    path = find_rules(rules)
    check_output(out, path, data)
    check_new_file(out, force)
    base = brb.load(path)
    table, targets, scale = read_training_rows(data, base, target)
    with pointing_at_cells(table, base.inputs, scale), show_progress() as progress:
        columns = input_columns(table, base.inputs)
        found = brb.tune(
            base,
            columns,
            targets,
            seed=seed,
            seconds=seconds,
            pull=pull,
            validate=validate,
            progress=progress,
        )
    found.rule_base.save(out)

    if found.rows_without_target:
        warn(f"Rows left out for having no target: {found.rows_without_target:,}.")
    if found.rows_with_unknown_input:
        warn(f"Rows left out for a blank or inexact input: {found.rows_with_unknown_input:,}.")
    if as_json:
        print_json(
            {key: value for key, value in vars(found).items() if key != "rule_base"} | {"out": str(out)}
        )
        return
    say(found.message, "bold")
    errors = f"{found.error_before:.4g} before, {found.error_after:.4g} after"
    say(f"Mean squared error: {errors if found.improved else f'{found.error_before:.4g}'}.")
    say(f"Used {found.rows_used:,} of {len(table):,} rows, in {found.seconds:.1f} s ({found.stopped}).")
    if (difference := brb.diff(base, found.rule_base)).moves:
        print_moves(difference)
        say(f"Wrote {out}. `brb rules diff {rules} {out}` lists its {len(difference.changes):,} changes.")
    else:
        say(f"Wrote the original to {out}.")
