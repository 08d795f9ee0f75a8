"""`brb score`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import brb
from brb.errors import InputError
from brb.files import staged_file
from scheduler.commands.options import check_output
from scheduler.commands.rules import DEFAULT_RULES, named_values
from scheduler.commands.terminal import JsonOption, print_json, print_table, say
from scheduler.site.rules import find_rules

if TYPE_CHECKING:
    from brb.explanation import Explanation

app = typer.Typer()

_MOST_RULES_SHOWN = 16


@app.command()
def score(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NAME=VALUE...",
            help="A number, a term, a range (30..50) or a mix (near:0.6,middle:0.4). Blank is unknown.",
            show_default=False,
        ),
    ] = None,
    rules: Annotated[str, typer.Option(help="A rule file, or the name of a bundled one.")] = DEFAULT_RULES,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the rules that fired; with --table, add the beliefs.")
    ] = False,
    table: Annotated[Path | None, typer.Option(help="Score each row of this CSV file or workbook.")] = None,
    out: Annotated[Path | None, typer.Option(help="With --table, write the CSV to this file.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score one case with a rule base, as in `brb score distance=40 angle=20`, or a whole table."""
    path = find_rules(rules)
    base = brb.load(path)
    given = named_values(inputs or [], base)
    if table:
        if out:
            check_output(out, table, path)
            if out.suffix.casefold().startswith(".xls"):
                raise InputError("scores are written as CSV", "End the name in .csv.", file=out)
        with _without_garbage_collection():
            _score_table(base, table, given, out, explain, as_json)
    elif out:
        raise InputError("--out is for a table's scores", "Add --table, or leave --out off.")
    elif not given:
        example = " ".join(f"{each.name}={each.value(each.positions[1])}" for each in base.inputs)
        raise InputError("there is nothing to score", f"Give inputs, as in `{example}`, or --table.")
    else:
        _score_one(base, dict.fromkeys(base.input_names) | given, explain, as_json)


def _score_one(base: brb.RuleBase, row: dict[str, Any], explain: bool, as_json: bool) -> None:
    from brb.fusion import one_off

    with one_off():
        result = base.infer(row).row(0)
        explanation = brb.explain(base, row) if explain else None
    if as_json:
        print_json(asdict(explanation) if explanation else result)
        return
    unit = f" {base.output.unit}".rstrip()
    say(f"{base.output.name}: {result['score']:.4g}{unit} ({base.output.grade_of(result['score'])})", "bold")
    if result["ignorance"] > 1 - 1e-9 and (result["lower"], result["upper"]) == base.utility_range:
        say("Nothing is known here: the score is only the middle of the range.")
    if result["ignorance"]:
        say(f"It lies between {result['lower']:.4g} and {result['upper']:.4g}{unit}.")
    if missing := [name for name, value in row.items() if value is None]:
        say(f"Not given: {', '.join(missing)}.")
    shares = [*result["beliefs"].items(), ("ignorance", result["ignorance"])]
    say("Beliefs: " + ", ".join(f"{grade} {share:.1%}" for grade, share in shares))
    if explanation:
        _print_explanation(base, explanation)


def _print_explanation(base: brb.RuleBase, explanation: Explanation) -> None:
    say("")
    if not any(not firing.feeds for firing in explanation.fired):
        say("No rule fired. `brb rules check` lists the gaps.")
    for feeds in dict.fromkeys(firing.feeds for firing in explanation.fired):
        fired = [firing for firing in explanation.fired if firing.feeds == feeds]
        title = "Rules that could fire, with mean weights" if explanation.unknown else "Rules that fired"
        rows = [(each.index + 1, f"{each.weight:.1%}", each.sentence) for each in fired[:_MOST_RULES_SHOWN]]
        if rest := fired[_MOST_RULES_SHOWN:]:
            rows.append((0, f"{sum(each.weight for each in rest):.1%}", f"{len(rest):,} lighter rules"))
        shown = [(number or "", *others) for number, *others in rows]
        print_table(f"{title}, for {feeds}" if feeds else title, ["Rule", "Weight", "Says"], shown)
    if explanation.next_grade is None:
        say("This is the best grade.")
        return
    goal = f"{explanation.next_grade} (a score of {explanation.next_grade_from:.4g})"
    say(f"To reach {goal}:" if explanation.steps else f"No change of one known input reaches {goal}.")
    for step in explanation.steps:
        before, after = (
            each if isinstance(each, str) else f"{each:.8g}" for each in (step.before, step.after)
        )
        say(f"  change {step.input} from {before} to {after} {base.input(step.input).unit}".rstrip())


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Sweeps of the libraries and the cells, now and at exit, free nothing and take a quarter of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _score_table(
    base: brb.RuleBase,
    path: Path,
    shared: dict[str, Any],
    out: Path | None,
    with_beliefs: bool,
    as_json: bool,
) -> None:
    from brb.table_scores import score_table, write_scores

    table, found = score_table(base, path, shared)
    if out:
        with staged_file(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as handle:
            write_scores(handle, base, table, found, with_beliefs)
    if as_json:
        columns = {key: getattr(found, key).tolist() for key in ("score", "lower", "upper", "ignorance")}
        print_json(columns | {"beliefs": dict(zip(found.grades, found.beliefs.T.tolist(), strict=True))})
    elif out:
        say(f"Scored {len(table):,} rows into {out}.")
    else:
        write_scores(sys.stdout, base, table, found, with_beliefs)
