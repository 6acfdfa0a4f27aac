"""Checks a bundle of any format from its commitment to its board, in one pass over its lines."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import IO, Any

from geoshield.bundle import records, rules
from geoshield.bundle.lines import Reader
from geoshield.bundle.replaying import Replay, mismatches, score_difference
from geoshield.engine import Engine
from geoshield.errors import EngineError, ReplayError, RequestError, UnavailableError
from geoshield.formats import format_of
from geoshield.formats.base import FatalError, Format
from geoshield.parallel import OrderedPool
from geoshield.parsing import shown
from geoshield.registry import carrying
from geoshield.stored import engines_in
from geoshield.wire import Json

MAX_DIFFERENCES = 20

# The parts of every bundle, after the header and the format's set-up. None returns once the next has begun.
_PARTS = {"baseline": 100, "run": 100, "episode": 100, "row": 101, "end": 102}


@dataclass
class Report:
    digest: str = ""
    stages: list[Format] = field(default_factory=list, compare=False)
    """The round, and then the earlier rounds that it builds on, as far as their headers could be read."""
    rows: list[Json] = field(default_factory=list)
    """The board as rebuilt."""
    counts: Counter[str] = field(default_factory=Counter)
    """Lines by type; `lost`, `restarted` and `added up` episodes; `superseded` runs; the format's counts."""
    differences: list[str] = field(default_factory=list)
    stopped_early: bool = False

    @property
    def header(self) -> records.Header | None:
        return self.stages[0].header if self.stages else None


def verify(file: IO[bytes], jobs: int = 1, advance: Callable[[], None] = lambda: None) -> Report:
    """Verify a bundle and return the report. Up to `jobs` processes replay its episodes.

    `advance` is called for each episode. Raises `RequestError` if the file is no bundle of a known version,
    or needs a plug-in that is not installed, and `ReplayError` if an engine cannot run here.
    """
    report = Report()
    early: list[str] = []
    reader = Reader(file, lambda line, problem: early.append(f"line {line}: {problem}"))
    line, first = next(iter(reader), (0, {}))
    if first.get("format") != records.FORMAT and early and "cannot be read" in early[0]:
        raise RequestError(f"this is not a GeoShield bundle in UTF-8, or its start is damaged ({early[0]})")
    format_of(first)
    report.differences = early[:MAX_DIFFERENCES]
    engines = engines_in(first.get("terms"))
    try:
        with carrying(engines), OrderedPool(partial(_replay_with, engines), jobs) as replays:
            _Check(_Findings(report, reader, replays, advance), line, first).run()
    except _StopError:
        report.stopped_early = True
    report.digest = reader.digest()
    return report


def _replay_with(engines: dict[str, Engine], *episode: Any) -> str | None:
    """Replay an episode in any process, which knows the bundle's own engines only from here."""
    with carrying(engines):
        return score_difference(*episode)


class _StopError(Exception):
    """Ends verification, at a fatal difference or at one too many."""


class _Findings:
    """Writes differences into the report in the order of their lines, on any number of cores."""

    def __init__(
        self, report: Report, reader: Reader, replays: OrderedPool[str | None], advance: Callable[[], None]
    ) -> None:
        self.report, self.reader, self.replays, self.advance = report, reader, replays, advance
        reader.report = self.differ

    def differ(self, line: int, problem: str) -> None:
        self.note(self.replays.drain())
        self.note([f"line {line}: {problem}"])

    def note(self, differences: list[str | None]) -> None:
        for difference in filter(None, differences):
            if len(self.report.differences) >= MAX_DIFFERENCES:
                raise _StopError
            self.report.differences.append(difference)

    @contextmanager
    def at(self, line: int, subject: str = "", fatal: bool = False) -> Iterator[None]:
        """Report a `RequestError` in the block as a difference at this line, unless it is an engine's."""
        try:
            yield
        except (EngineError, UnavailableError) as error:
            raise ReplayError(str(error)) from None
        except RequestError as error:
            self.differ(line, f"{subject}: {error}" if subject else str(error))
            if fatal or isinstance(error, FatalError):
                raise _StopError from None


class _Check:
    """Checks the lines of one round. `later` is the round whose bundle holds them, if another does."""

    def __init__(self, findings: _Findings, line: int, first: Json, later: Format | None = None) -> None:
        self.findings, self.later = findings, later
        self.replay: Replay | None = None
        self.part = self.rows_read = 0
        with findings.at(line, fatal=True):
            format = format_of(first)
            if later and format.header_type == later.header_type:
                raise RequestError("the round that this one builds on must come here")
            header = format.parse(first)
            if not isinstance(header, records.Header):
                raise RequestError("the first line must describe the round")
            self.format = format(header)
            findings.report.stages.append(self.format)
            rules.check_commitment(header, first["terms"])
        # A missing package says nothing against the bundle, so it is an error and not a difference.
        rules.require_plugins(header.terms)
        with findings.at(line, fatal=True):
            rules.check_terms(header.terms)

    def run(self) -> None:
        findings, format = self.findings, self.format
        if format.earlier_stage:
            line, first = next(iter(findings.reader), (findings.reader.line, {}))
            earlier = _Check(findings, line, first, later=format)
            earlier.run()
            # The report is of the last stage's board, but of all stages' runs.
            del findings.report.counts["row"], findings.report.counts["disqualified"]
            with findings.at(line):
                format.follow(earlier.format)
        for line, fields in findings.reader:
            with findings.at(line):
                self.take(line, format.parse(fields))
            if self.later and self.part == _PARTS["end"]:
                break
        findings.note(findings.replays.drain())
        findings.report.counts += format.counts
        if self.part != _PARTS["end"]:
            findings.differ(findings.reader.line, "the file stops here, before the end of the bundle")

    def take(self, line: int, record: Any) -> None:
        part = _PARTS.get(record.type) or self.format.set_up_order.get(record.type)
        if part is None or part < self.part or self.part == _PARTS["end"]:
            raise RequestError(f"a line of type {record.type} cannot come here")
        self.part = part
        self.findings.report.counts[record.type] += 1
        if self.later:
            self.later.note_earlier(record)
        if isinstance(record, records.Episode):
            self.check_episode(line, record)
            return
        self.close_run()
        match record:
            case records.Baseline() | records.Run():
                self.replay = Replay(line, record, self.format.plan_of(record))
            case records.Row():
                self.check_row(line, record)
            case records.End():
                if len(self.rows) > self.rows_read:
                    raise RequestError(
                        f"the board has {self.rows_read} rows, but the runs give {len(self.rows)}"
                    )
            case _:
                self.format.set_up(record)

    def check_episode(self, line: int, episode: records.Episode) -> None:
        if self.replay is None:
            raise RequestError("this episode belongs to no run")
        findings = self.findings
        findings.advance()
        findings.report.counts["lost"] += bool(episode.failure)
        findings.report.counts["restarted"] += bool(episode.restart)
        terms = self.format.header.terms
        recorded, is_withheld = terms.recorded.get(episode.task), episode.task in terms.withheld
        findings.report.counts["added up"] += bool(recorded or is_withheld)
        subject = f"{self.replay}, episode {episode.index} of {shown(episode.task)}"
        with findings.at(line, subject):
            case = self.replay.add(episode)
            if is_withheld:
                return
            # Its score may be checked later, in another process.
            findings.note(findings.replays.put(f"line {line}: {subject}", episode, case, recorded))

    def close_run(self) -> None:
        """Check the run whose episodes have just ended, if there is one."""
        replay, self.replay = self.replay, None
        if replay is None:
            return
        with self.findings.at(replay.line, str(replay)):
            scores, stated = replay.whole_scores(), replay.record.model_dump()
            claimed = {name: value for name, value in self.format.figures(scores).items() if name in stated}
            for problem in mismatches(stated, claimed, "its episodes give"):
                self.findings.differ(replay.line, f"{replay}: {problem}")
            if isinstance(replay.record, records.Run):
                self.findings.report.counts["superseded"] += replay.record.superseded
                self.format.enter(replay.record, scores)

    @cached_property
    def rows(self) -> list[Json]:
        rows = self.format.board()
        if self.later is None:
            self.findings.report.rows = rows
        return rows

    def check_row(self, line: int, row: records.Row) -> None:
        self.rows_read = place = self.rows_read + 1
        if place > len(self.rows):
            raise RequestError(f"the runs give only {len(self.rows)} rows, and none for {shown(row.team)}")
        rebuilt = self.rows[place - 1]
        if row.submission != rebuilt["submission"]:
            # The row is another run's, so all its other fields differ as well.
            rebuilt = {name: rebuilt[name] for name in ("team", "submission")}
        for problem in mismatches(row.model_dump(), rebuilt, "the runs give"):
            self.findings.differ(line, f"row {place} of the board: {problem}")
