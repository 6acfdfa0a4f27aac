"""Storing organizers' private case packs."""

from collections import defaultdict
from collections.abc import Iterable

from accounts.models import User
from geoshield import wire
from geoshield.engine import Engine
from geoshield.errors import RequestError
from geoshield.parsing import shown
from geoshield.registry import task_name
from geoshield.scoring.commitment import pack_digest
from geoshield.wire import Json
from rounds import values
from rounds.definition import blame
from rounds.editing import editing
from rounds.log import record
from rounds.models import PackPart, Round
from rounds.pack_choice import check_parts
from rounds.terms import store_terms


def save_pack(name: str, engine: Engine, cases: Iterable[Json], actor: User | None) -> str:
    """Create the pack or replace its cases, which `geoshield.packs.read_pack` has read. Returns a summary."""
    with blame("name"):
        name = values.slug(name)
    if not engine.takes_packs:
        raise RequestError(f"{engine.name} takes no case packs")
    new = _split(name, engine, cases)
    sizes = ", ".join(f"{part.size:,} for {task}" for task, part in new.items())
    with editing():
        old = {part.task: part for part in PackPart.objects.filter(pack=name, benchmark=None)}
        if _digests(old) == _digests(new):
            return f"The pack {name} is unchanged. Cases: {sizes}."
        users = list(Round.objects.filter(pack_parts__pack=name).distinct())
        _check_replaceable(name, users, new)
        PackPart.objects.filter(pack=name, benchmark=None).exclude(task__in=new).delete()
        for task, part in new.items():
            part.pk = old[task].pk if task in old else None
            part.save()
        for round in users:
            check_parts(round, list(round.pack_parts.all()))
            store_terms(round)
        record(actor, "replace_pack" if old else "load_pack", name, cases=sizes, digests=_digests(new))
    return f"{'Replaced' if old else 'Loaded'} the pack {name}. Cases: {sizes}."


def delete_pack(name: str, actor: User | None) -> None:
    with editing():
        if round := Round.objects.filter(pack_parts__pack=name).first():
            raise RequestError(f"the round {round.slug} uses the pack {name}")
        if not PackPart.objects.filter(pack=name, benchmark=None).delete()[0]:
            raise RequestError(f"there is no pack {shown(name)}")
        record(actor, "delete_pack", name)


def _split(name: str, engine: Engine, cases: Iterable[Json]) -> dict[str, PackPart]:
    by_task = defaultdict(list)
    for case in cases:
        by_task[task_name(engine, engine.task(case["task"]))].append(case)
    return {
        task: PackPart(
            pack=name,
            task=task,
            size=len(own),
            digest=pack_digest(own),
            cases=wire.dumps(own),
        )
        for task, own in sorted(by_task.items())
    }


def _digests(parts: dict[str, PackPart]) -> dict[str, str]:
    return {task: part.digest for task, part in parts.items()}


def _check_replaceable(name: str, users: list[Round], new: dict[str, PackPart]) -> None:
    for round in users:
        if round.state != Round.State.UPCOMING:
            raise RequestError(
                f"the pack {name} cannot change, because the round {round.slug} has opened with it; "
                "load these cases under another name"
            )
        if lost := round.pack_parts.filter(pack=name, benchmark=None).exclude(task__in=new).first():
            raise RequestError(f"the round {round.slug} needs cases for {lost.task} from the pack {name}")
