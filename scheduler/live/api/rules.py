"""The rule editor's calls. A draft lives in its editor's browser until it is published."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

import brb
from scheduler.live.api.bodies import BULK_LIMIT, Body, Id, Note
from scheduler.live.api.guard import RULE_EDITOR, VIEWER, TheChange, TheRoom, guarded_router
from scheduler.live.refusals import Conflict
from scheduler.live.rule_history import Version, changes_between
from scheduler.live.rule_merge import merge
from scheduler.live.rule_trial import Trial, try_draft

router = guarded_router("Rules")

VersionNumber = Annotated[int, Field(ge=1, lt=2**31)]


class Draft(Body):
    document: Annotated[dict[str, Any], Field(description="With the keys of a rule file.")]
    based_on: Annotated[VersionNumber, Field(description="The version that was edited.")]


class TrialRun(Draft):
    inputs: Annotated[dict[str, Id | None], Field(max_length=1000)] = {}  # noqa: RUF012
    x: Id | None = None
    y: Id | None = None


class Publication(Draft):
    why: Annotated[Note, Field(min_length=1)]


class Undoing(Body):
    based_on: Annotated[VersionNumber, Field(description="The version now in use.")]
    to: Annotated[VersionNumber | None, Field(description="By default, the one before.")] = None
    why: Note = ""


@dataclass(frozen=True)
class Rules:
    version: int
    document: dict[str, Any]
    history: list[Version]


@dataclass(frozen=True)
class PastVersion:
    document: dict[str, Any]
    changes: list[str]
    """From the version before."""


@dataclass(frozen=True)
class Merged:
    document: dict[str, Any]
    based_on: int
    clashes: list[str]
    """What both editors changed. The draft's own values are kept there."""


def _sendable(document: dict[str, Any]) -> Any:
    """JSON has no infinity, so it is spelt as in a rule file."""
    return json.loads(json.dumps(document), parse_constant=lambda name: name.replace("Infinity", ".inf"))


@router.get("/rules", openapi_extra=VIEWER)
def read_rules(room: TheRoom) -> Rules:
    """The rules in use, and their history, newest first."""
    history = room.rules.versions()
    return Rules(history[0].version, _sendable(brb.to_dict(room.rules.base(history[0].version))), history)


@router.get("/rules/versions/{version}", openapi_extra=VIEWER)
def read_version(version: VersionNumber, room: TheRoom) -> PastVersion:
    """One version, and what it changed."""
    base = room.rules.base(version)
    changes = changes_between(room.rules.base(version - 1), base) if version > 1 else []
    return PastVersion(_sendable(brb.to_dict(base)), changes)


@router.post("/rules/trial", openapi_extra=VIEWER, max_body_size=BULK_LIMIT)
def try_rules(run: TrialRun, room: TheRoom) -> Trial:
    """Check a draft, draw its surface, and list the rules that fire for a trial input. Nothing is saved."""
    return try_draft(room.site, room.rules.base(run.based_on), run.document, run.inputs, run.x, run.y)


@router.post("/rules/effect", openapi_extra=RULE_EDITOR, max_body_size=BULK_LIMIT)
def preview_rules(draft: Draft, room: TheRoom) -> dict[str, Any]:
    """What a draft would do to the plan, as `POST /api/whatif` answers. Nothing is saved."""
    return room.advisor.compare_rules(brb.from_dict(draft.document))


@router.post("/rules/merge", openapi_extra=RULE_EDITOR, max_body_size=BULK_LIMIT)
def merge_rules(draft: Draft, room: TheRoom) -> Merged:
    """Bring a draft's changes onto the newest version. Nothing is saved."""
    version, quality = room.rules.current()
    document, clashes = merge(room.rules.base(draft.based_on), brb.from_dict(draft.document), quality.base)
    return Merged(_sendable(document), version, clashes)


@router.post("/rules", openapi_extra=RULE_EDITOR, max_body_size=BULK_LIMIT)
def publish_rules(draft: Publication, room: TheRoom, change: TheChange) -> Version:
    """Put a draft in use. 409 if anyone has published since `based_on`."""
    base = brb.from_dict(draft.document, like=room.rules.current()[1].base)
    room.rules.adopt_file()
    return change.once(room.rules.publish, base, draft.based_on, draft.why)


@router.post("/rules/undo", openapi_extra=RULE_EDITOR)
def undo_rules(undoing: Undoing, room: TheRoom, change: TheChange) -> Version:
    """Publish an earlier version again. The history keeps what was undone."""
    earlier = undoing.to or undoing.based_on - 1
    if not earlier:
        raise Conflict("there is nothing to undo: this is the first version")
    why = f"Back to version {earlier}. {undoing.why}".strip()
    room.rules.adopt_file()
    return change.once(room.rules.publish, room.rules.base(earlier), undoing.based_on, why)
