"""The page of the organizers' own benchmarks, from which the form of each kind is reached."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import organizer_required
from accounts.form_actions import Act, run_acts
from geoshield.registry import task_name
from rounds.benchmarks import delete_benchmark, rounds_playing
from rounds.catalog import CATALOG
from rounds.models import Benchmark


class DeleteBenchmark(Act):
    in_place, verb = False, "Delete the benchmark"
    name = forms.CharField()

    def consequences(self) -> list[str]:
        return [f"The benchmark {self.cleaned_data['name']} is deleted for good. The site keeps no copy."]

    def perform(self) -> str:
        delete_benchmark(self.cleaned_data["name"], self.user)
        return f"Deleted the benchmark {self.cleaned_data['name']}."


@organizer_required
def benchmarks(request: HttpRequest) -> HttpResponse:
    def show(_: object) -> HttpResponse:
        # The organizer may have just saved one in another process.
        CATALOG.refresh()
        engines = {engine.id: engine for engine in CATALOG.engines()}
        listed = [
            {
                "row": row,
                "engine": engine,
                "tasks": [(task_name(engine, task), task) for task in engine.tasks],
                "rounds": rounds_playing(row),
            }
            for row in Benchmark.objects.all()
            if (engine := engines.get(row.engine_id))
        ]
        return render(request, "organize/benchmarks.html", {"benchmarks": listed})

    return run_acts(request, {"delete": DeleteBenchmark}, show)
