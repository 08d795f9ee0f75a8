"""`brb users`, `brb tokens` and `brb audit`. They work whether or not the server is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.commands.options import SiteArgument, check_output
from scheduler.commands.terminal import JsonOption, print_json, print_table, say, warn
from scheduler.live.audit import COMMAND_LINE, MOST_KEEP_DAYS, AuditLog
from scheduler.live.roles import Role
from scheduler.live.store import Store

if TYPE_CHECKING:
    from scheduler.live.accounts import Account, Accounts

app = typer.Typer()
users = typer.Typer(help="Manage who can sign in to the live room.", no_args_is_help=True)
tokens = typer.Typer(help="Manage the tokens by which programs call the API.", no_args_is_help=True)
audit = typer.Typer(
    help="Export the live room's audit log, or set how long it is kept.", no_args_is_help=True
)
for group_name, group in {"users": users, "tokens": tokens, "audit": audit}.items():
    app.add_typer(group, name=group_name)

RoleOption = Annotated[Role, typer.Option(case_sensitive=False)]


@contextmanager
def _accounts(site: Path) -> Iterator["Accounts"]:
    from scheduler.live.accounts import Accounts

    with Store(site) as store:
        yield Accounts(store)


def _say_link(accounts: "Accounts", name: str, code: str) -> None:
    from scheduler.live.exposure import Exposure, invitation_link

    warn(f"Give this link to {name}, who chooses a password there. It works once, within a day:", "dim")
    say(invitation_link(accounts.store.setting("url", Exposure().url), code))


def _list(rows: list[tuple["Account", str]], as_json: bool) -> None:
    if as_json:
        print_json([{"name": account.name, "role": account.role, "state": state} for account, state in rows])
    else:
        print_table(
            "", ("Name", "Role", "State"), ((account.name, account.role, state) for account, state in rows)
        )


@users.command("list")
def list_users(site: SiteArgument, as_json: JsonOption = False) -> None:
    """List the users, and those invited."""
    with _accounts(site) as accounts:
        joined, invited = accounts.users(), accounts.invitations()
    _list([(user, "active") for user in joined] + [(user, "invited") for user in invited], as_json)


@users.command("add")
def add_user(site: SiteArgument, name: str, role: RoleOption = Role.VIEWER) -> None:
    """Invite someone, with a one-time link."""
    with _accounts(site) as accounts:
        _say_link(accounts, name, accounts.invite(COMMAND_LINE, name, role))


@users.command("reset")
def reset_user(site: SiteArgument, name: str) -> None:
    """Replace a lost password with a one-time link. This recovers an admin too."""
    with _accounts(site) as accounts:
        _say_link(accounts, name, accounts.reset(COMMAND_LINE, name))


@users.command("role")
def set_role(
    site: SiteArgument, name: str, role: Annotated[Role, typer.Argument(case_sensitive=False)]
) -> None:
    """Change a user's role."""
    with _accounts(site) as accounts:
        accounts.set_role(COMMAND_LINE, name, role)
    say(f"{name} now has the role {role}.")


@users.command("remove")
def remove_user(site: SiteArgument, name: str) -> None:
    """Remove a user, and end their sessions."""
    with _accounts(site) as accounts:
        accounts.remove_user(COMMAND_LINE, name)
    say(f"{name} is removed.")


@tokens.command("list")
def list_tokens(site: SiteArgument, as_json: JsonOption = False) -> None:
    """List the tokens' names and roles."""
    with _accounts(site) as accounts:
        _list([(token, "active") for token in accounts.tokens()], as_json)


@tokens.command("add")
def add_token(site: SiteArgument, name: str, role: RoleOption = Role.VIEWER) -> None:
    """Make a token, and print it this once."""
    with _accounts(site) as accounts:
        token = accounts.add_token(COMMAND_LINE, name, role).token
    warn(f"This {role} token is not shown again. Send it as `Authorization: Bearer TOKEN`.", "dim")
    say(token)


@tokens.command("remove")
def remove_token(site: SiteArgument, name: str) -> None:
    """Revoke a token."""
    with _accounts(site) as accounts:
        accounts.remove_token(COMMAND_LINE, name)
    say(f"The token {name} is revoked.")


@audit.command("export")
def export_audit(
    site: SiteArgument, out: Annotated[Path, typer.Option(help="The CSV file to write.")]
) -> None:
    """Write the whole log as CSV, oldest first."""
    from brb.files import staged_file

    with Store(site) as store:
        check_output(out, *(path for path in site.iterdir() if not path.name.startswith("audit")))
        log = AuditLog(store)
        log.record(COMMAND_LINE, "audit.export")
        with staged_file(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            file.writelines(log.as_csv())
    say(f"Wrote {out}.")


@audit.command("keep")
def keep_audit(
    site: SiteArgument, days: Annotated[int | None, typer.Argument(min=1, max=MOST_KEEP_DAYS)] = None
) -> None:
    """Show or set for how many days entries are kept."""
    with Store(site) as store:
        log = AuditLog(store)
        if days:
            log.set_keep_days(COMMAND_LINE, days)
        say(f"Entries are kept for {log.keep_days} days.")
