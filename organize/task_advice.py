"""The round form's advice, for whatever tasks, weights and episodes have been typed so far."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from accounts.access import organizer_required
from geoshield.errors import RequestError
from geoshield.registry import all_task_names
from rounds.advice import advice_on_draft
from rounds.definition import read_definition
from rounds.models import PackPart, Round
from rounds.pack_choice import own_parts

_ANY_ROUND = {"slug": "any", "title": "Any", "kind": "open", "opens": "2000-01-01T00:00:00Z"}
_ANY_CLOSE = "2001-01-01T00:00:00Z"


def advice_for(typed: Mapping[str, Any]) -> list[str]:
    """Return the advice for the form's fields, or why they cannot be read."""
    tasks = [task for task in all_task_names() if typed.get(f"tasks:{task}")]
    weights = {task: typed[f"weights:{task}"] for task in tasks if typed.get(f"weights:{task}")}
    given = {"tasks": tasks, "weights": weights, "episodes_per_task": typed.get("episodes_per_task", "")}
    given.update(
        {
            key: typed[key]
            for key in ("kind", "cases", "holdout", "accepts")
            if typed.get(key) not in ("", None)
        }
    )
    if typed.get("closes") or given.get("kind") == "final":
        given["closes"] = _ANY_CLOSE
    try:
        definition = read_definition({**_ANY_ROUND, **given})
    except RequestError as error:
        return [f"{error}."]
    draft = Round(**{key: getattr(definition, key) for key in (*_ANY_ROUND, *given)})
    named = [
        PackPart.objects.filter(pack=name, task=task).first() or PackPart(task=task)
        for task in tasks
        if (name := typed.get(f"packs:{task}"))
    ]
    return advice_on_draft(draft, [*named, *own_parts(tasks)])


@organizer_required
@require_safe
def task_advice(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"advice": advice_for(request.GET)})
