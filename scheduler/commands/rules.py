"""`brb rules`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import brb
from brb.errors import InputError
from scheduler.commands.options import check_output
from scheduler.commands.terminal import JsonOption, print_json, print_table, say
from scheduler.site.rules import find_rules

DEFAULT_RULES = "camera_quality.yaml"
HAS_WARNINGS, HAS_ERRORS = 1, 2

app = typer.Typer()
rules = typer.Typer(help="Make, read, check and compare rule bases.", no_args_is_help=True)
app.add_typer(rules, name="rules")

RulesArgument = Annotated[
    str, typer.Argument(metavar="RULES", help="A .yaml, .csv or .xlsx file, or the name of a bundled base.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]

_EXAMPLE_ATTRIBUTES = ["distance=near:10,middle:50,far:150", "light=dark,dim,bright"]
_EXAMPLE_TRENDS = ["distance=falling", "light=rising"]
_MOST_ROWS_FITTED = 500
_STYLES = {"error": "red", "warning": "yellow", "note": "dim"}


def _pairs(texts: list[str], mark: str = "=") -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, found, value = (part.strip() for part in text.partition(mark))
        if not found:
            raise InputError(f"{text!r} has no {mark!r}", f"Write NAME{mark}VALUE, with no spaces around it.")
        if name in pairs:
            raise InputError(f"{name!r} is given twice", "Remove one.")
        pairs[name] = value
    return pairs


def named_values(texts: list[str], base: brb.RuleBase) -> dict[str, Any]:
    """Typed `name=value` pairs, under the base's own spelling of each input."""
    values = {base.input(name).name: value for name, value in _pairs(texts).items()}
    if len(values) < len(texts):
        raise InputError("an input is given twice", "Remove one.")
    return values


def check_new_file(out: Path, force: bool) -> None:
    """Someone's rules may be in a file of that name."""
    from brb.storage import check_suffix

    check_suffix(out)
    if out.exists() and not force:
        raise InputError("this file exists", "Choose another name, or add --force to replace it.", file=out)


@rules.command()
def new(
    out: Annotated[Path, typer.Argument(help="The .yaml, .csv or .xlsx file to make.")],
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            "--attribute", "-a", help="speed=slow:0,fast:50 for a number; road=dry,wet for categories."
        ),
    ] = None,
    trend: Annotated[
        list[str] | None, typer.Option(help="speed=rising. Beliefs start out following it.")
    ] = None,
    grades: Annotated[str, typer.Option(help="Each grade and its utility.")] = "good:1,average:0.5,bad:0",
    output: Annotated[str, typer.Option(help="What the rules conclude.")] = "score",
    force: ForceOption = False,
) -> None:
    """Start a base with a rule for every combination of terms. With no attributes, a small example."""
    from brb.errors import did_you_mean
    from brb.scaffold import grid

    check_new_file(out, force)
    attributes: dict[str, dict[str, Any]] = {
        name: {"terms": _pairs(terms.split(","), ":") if ":" in terms else terms.split(",")}
        for name, terms in _pairs(attribute or _EXAMPLE_ATTRIBUTES).items()
    }
    for name, direction in _pairs(trend or ([] if attribute else _EXAMPLE_TRENDS)).items():
        if name not in attributes:
            raise InputError(f"{name!r} is not an attribute", did_you_mean(name, attributes), place="--trend")
        attributes[name]["trend"] = direction
    base = grid(attributes, {"name": output, "grades": _pairs(grades.split(","), ":")}, out.stem)
    base.save(out)
    say(f"Wrote {len(base.rules):,} rules to {out}. Their beliefs are placeholders: edit them, or tune them.")


@rules.command()
def show(
    file: RulesArgument = DEFAULT_RULES,
    sentences: Annotated[bool, typer.Option("--sentences", help="Each rule in words.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a base as tables, or as sentences."""
    whole = brb.load(find_rules(file))
    if as_json:
        document = brb.to_dict(whole)
        print_json(_without_infinity(document))
        return
    for keys, base in whole.chain():
        say(f"Rules for {keys[-2]}" if keys else base.name or file, "bold")
        if base.description:
            say(base.description)
        for each in base.attributes:
            say(f"  {each.name}: {_describe_attribute(each)}")
        grades = zip(base.output.grades, base.output.utilities, strict=True)
        say(f"  {base.output.name}: {', '.join(f'{grade} {utility:g}' for grade, utility in grades)}\n")
        if sentences:
            for number, rule in enumerate(base.rules, start=1):
                say(f"{number}. {base.sentence(rule)} {_remarks(rule)}".rstrip())
            say("")
        else:
            _print_rules(base)


def _without_infinity(node: Any) -> Any:
    """JSON has no infinity. A rule file takes null for an open end too."""
    if isinstance(node, dict):
        return {key: _without_infinity(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_without_infinity(value) for value in node]
    return None if node in (float("inf"), float("-inf")) else node


def _describe_attribute(attribute: brb.Attribute) -> str:
    pairs = zip(attribute.terms, attribute.positions, strict=True)
    parts = [
        ", ".join(term if attribute.is_category else f"{term} {attribute.label(at)}" for term, at in pairs)
    ]
    parts += [f"weight {attribute.weight:g}"] if attribute.weight != 1 else []
    parts += [f"{attribute.trend} trend"] if attribute.trend else []
    return "; ".join(parts)


def _remarks(rule: brb.Rule) -> str:
    remarks = [
        f"weight {rule.weight:g}" if rule.weight != 1 else "",
        "locked" if rule.locked else "",
        rule.note,
    ]
    return "; ".join(filter(None, remarks))


def _print_rules(base: brb.RuleBase) -> None:
    headings = ["Rule", *(each.name for each in base.attributes), *base.output.grades, "Score", "Remarks"]
    rows = [
        [
            number,
            *(base.conditions_of(rule).get(each.name, "any") for each in base.attributes),
            *(f"{belief:.4g}" if belief else "" for belief in rule.beliefs),
            f"{base.output.utility_of(rule.beliefs):.4g}",
            _remarks(rule),
        ]
        for number, rule in enumerate(base.rules, start=1)
    ]
    width = len(headings) - (not any(row[-1] for row in rows))
    _print_long_table("", headings[:width], [row[:width] for row in rows])


def _print_long_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Fitting cells to the terminal takes a millisecond a row, so very many are only lined up."""
    if len(rows) <= _MOST_ROWS_FITTED:
        print_table(title, headings, rows)
        return
    cells = [[str(cell).replace("\n", " ") for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(title, "bold")
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


@rules.command()
def check(file: RulesArgument = DEFAULT_RULES, as_json: JsonOption = False) -> None:
    """List every problem. Exits with 2 if the file cannot be used, and with 1 for warnings."""
    from brb.fusion import one_off

    path = find_rules(file)
    with one_off():
        problems = brb.check(path)
    severities = [problem.severity for problem in problems]
    if as_json:
        print_json({"file": str(path), "problems": [asdict(problem) for problem in problems]})
    else:
        for problem in problems:
            say(f"{problem.severity.capitalize()}: {file}, {problem}", _STYLES[problem.severity])
        counts = {name: severities.count(name) for name in _STYLES if name in severities}
        found = ", ".join(f"{count:,} {name}{'s' * (count > 1)}" for name, count in counts.items())
        say(f"{file}: {found or 'no problems'}.", "bold")
    raise typer.Exit(HAS_ERRORS if "error" in severities else HAS_WARNINGS if "warning" in severities else 0)


@rules.command()
def convert(
    file: RulesArgument,
    out: Annotated[Path, typer.Argument(help="The .yaml, .csv or .xlsx file to write.")],
    force: ForceOption = False,
) -> None:
    """Copy a base to another format, comments included."""
    path = find_rules(file)
    check_output(out, path)
    check_new_file(out, force)
    brb.load(path).save(out)
    say(f"Wrote {out}.")


@rules.command()
def diff(
    old: Annotated[str, typer.Argument(help="A rule file, or the name of a bundled base.")],
    new: Annotated[str, typer.Argument(help="Its later version, in any format.")],
    as_json: JsonOption = False,
) -> None:
    """Show the cells that changed, and where the score moves most."""
    found = brb.diff(brb.load(find_rules(old)), brb.load(find_rules(new)))
    if as_json:
        print_json(_without_infinity({key: list(each) for key, each in asdict(found).items()}))
        return
    if not found.changes:
        say("The two bases are the same.")
        return
    rows = [(each.place, _shown(each.before), _shown(each.after)) for each in found.changes]
    _print_long_table(f"Changes: {len(rows):,}", ["Where", "Before", "After"], rows)
    if found.moves:
        print_moves(found)
    else:
        say("The score does not move for any input that both accept.")


def print_moves(found: brb.Difference) -> None:
    rows = [
        [*map(_shown, (*move.inputs.values(), move.before, move.after)), f"{move.after - move.before:+.3g}"]
        for move in found.moves
    ]
    print_table("Where the score moves most", [*found.moves[0].inputs, "Before", "After", "Change"], rows)


def _shown(value: object) -> str:
    return "(none)" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


@rules.command()
def plot(
    file: RulesArgument = DEFAULT_RULES,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("rules.png"),
    x: Annotated[str | None, typer.Option("--x", help="The input to put across.")] = None,
    y: Annotated[str | None, typer.Option("--y", help="The input to put up the side.")] = None,
    at: Annotated[list[str] | None, typer.Option(help="NAME=VALUE for another input.")] = None,
) -> None:
    """Draw the score over two inputs. The others are held at their middle term, or by --at."""
    from brb.plots import save_plot

    base = brb.load(find_rules(file))
    save_plot(base, brb.surface(base, x, y, named_values(at or [], base)), out)
    say(f"Wrote {out}.")
