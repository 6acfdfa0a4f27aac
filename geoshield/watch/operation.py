"""One operation: a campaign against blue's units, turn by turn."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, starmap, zip_longest

from geoshield.watch import constants as c
from geoshield.watch.campaign import Campaign, Column
from geoshield.watch.dice import Luck
from geoshield.watch.grid import AREA, toward
from geoshield.watch.red.opponent import flanking_campaign
from geoshield.watch.reports import FALSE, PLANTED, TRUE, Move, Report, Source, Story, file_reports
from geoshield.watch.situation import DECOY_MET, STOPPED, STRIKE, Drone, Orders, Patrol, Situation
from geoshield.watch.terrain import FOREST, Map, entered
from geoshield.wire import Json

_FORECAST_UNITS = 10_000
"""Forecasts are scored in whole ten-thousandths, so that their sum is exact."""

_Timetable = defaultdict[int, list[tuple[int, Move]]]
"""By turn, the index and the move of each column that is on the map, if none is stopped."""


class Operation:
    def __init__(self, board: Map, campaign: Campaign, sources: Sequence[Source], luck: Luck) -> None:
        self.board, self.campaign, self.sources, self._luck = board, campaign, sources, luck
        self.columns = [column for column in campaign.columns if column.kind != c.PHANTOM]
        self.phantoms = [column for column in campaign.columns if column.kind == c.PHANTOM]
        self.rumours = flanking_campaign(board, luck.dice("rumours"))
        """What false reports describe: a second operation, as plausible as the real one."""
        self.tracks = [board.track(*column.way) for column in self.columns]
        self._targets = campaign.targets
        self._attacked = [site in self._targets for site in board.sites]
        self._arrivals = [
            column.turn + len(track) - 1 for column, track in zip(self.columns, self.tracks, strict=True)
        ]
        """For each column, the turn in which it reaches its site, if it is not stopped."""
        self._moves = _timetable(board, self.columns)
        self._reports: dict[int, list[Report]] = {}
        self.turn = 0
        """How many turns have been played."""
        self.drones = [Drone(board.base, c.DRONE_FUEL, False)] * c.DRONES
        self.patrols = [Patrol(board.base, 0, False)] * c.PATROLS
        self.stops: list[tuple[int, int] | None] = [None] * len(self.columns)
        """For each column, the turn and the cell in which a patrol met it."""
        self.forecast = [c.EVEN_ODDS] * len(board.sites)
        self.squared_error = 0
        self.patrolled: set[int] = set()

    def play(self, orders: Orders) -> None:
        self.turn += 1
        self._note_forecast(orders.forecast)
        self.drones = list(starmap(self._fly, zip_longest(self.drones, orders.drones)))
        self.patrols = list(starmap(self._drive, zip_longest(self.patrols, orders.patrols)))
        self._intercept()
        for patrol in self.patrols:
            self.patrolled.add(patrol.cell)

    def situation(self) -> Situation:
        return Situation(
            self.turn + 1,
            tuple(self.drones),
            tuple(self.patrols),
            tuple((report.source, report.cell, report.target) for report in self.reports(self.turn)),
            self.sightings(),
            self.events(),
            self.jam(self.turn),
        )

    def reports(self, turn: int) -> list[Report]:
        """Those filed at the end of this turn, which has been played."""
        if turn and turn not in self._reports:
            jam = self.jam(turn)
            stops = self.stops
            unstopped = [each for each in self._moves[turn] if not (stop := stops[each[0]]) or stop[0] > turn]
            stories = {TRUE: Story(len(self.columns), unstopped, self._targets)}
            for truth, columns, moves, targets in self._imagined:
                stories[truth] = Story(columns, moves[turn], targets)
            self._reports[turn] = file_reports(
                self.board,
                turn,
                self.sources,
                stories,
                () if jam is None else AREA[jam],
                self._luck.dice(f"reports/{turn}"),
            )
        return self._reports.get(turn, [])

    def stopped(self, kind: str) -> int:
        return [column.kind for column in compress(self.columns, self.stops)].count(kind)

    def values(self) -> tuple[int, int]:
        """The value saved, and the value at stake: what is lost if blue does nothing."""
        pairs = zip(self.columns, self.stops, strict=True)
        stakes = [(self.board.value(column.site), stop) for column, stop in pairs if column.kind == c.REAL]
        return sum(value for value, stop in stakes if stop), sum(value for value, _ in stakes)

    def forecast_skill(self) -> float:
        """One minus the Brier score over that of even odds, which is the same whatever red does."""
        forecasts = c.TURNS * len(self.forecast)
        return 1 - 4 * self.squared_error / (forecasts * _FORECAST_UNITS * _FORECAST_UNITS)

    def save(self) -> Json:
        return {
            "turn": self.turn,
            "drones": [list(drone) for drone in self.drones],
            "patrols": [list(patrol) for patrol in self.patrols],
            "stops": [stop and list(stop) for stop in self.stops],
            "forecast": list(self.forecast),
            "squared_error": self.squared_error,
            "patrolled": sorted(self.patrolled),
        }

    def load(self, saved: Json) -> None:
        self.turn, self.squared_error = saved["turn"], saved["squared_error"]
        self.drones = [Drone(*fields) for fields in saved["drones"]]
        self.patrols = [Patrol(*fields) for fields in saved["patrols"]]
        self.stops = [stop and (stop[0], stop[1]) for stop in saved["stops"]]
        self.forecast, self.patrolled = list(saved["forecast"]), set(saved["patrolled"])

    def _note_forecast(self, forecast: Sequence[float | None]) -> None:
        for index, probability in enumerate(forecast):
            if probability is not None:
                self.forecast[index] = probability
        for probability, attacked in zip(self.forecast, self._attacked, strict=True):
            error = round(probability * _FORECAST_UNITS) - attacked * _FORECAST_UNITS
            self.squared_error += error * error

    def _fly(self, drone: Drone, goal: int | None) -> Drone:
        cell = drone.cell if goal is None else toward(drone.cell, goal, c.DRONE_SPEED)
        if cell == self.board.base or not drone.fuel:
            return Drone(self.board.base, c.DRONE_FUEL, False)
        return Drone(cell, drone.fuel - 1, True)

    def _drive(self, patrol: Patrol, goal: int | None) -> Patrol:
        if patrol.busy:
            return Patrol(patrol.cell, patrol.busy - 1, False)
        return Patrol(patrol.cell if goal is None else self.board.patrol_step(patrol.cell, goal), 0, True)

    def _intercept(self) -> None:
        """Each free patrol stops the first column, in order of entry, that moves into its cell."""
        free = [patrol.cell if patrol.watched and not patrol.busy else None for patrol in self.patrols]
        for index, arrival in enumerate(self._arrivals):
            if self.turn > arrival or self.stops[index] or self.turn < (column := self.columns[index]).turn:
                continue
            for cell in entered(self.tracks[index][self.turn - column.turn]):
                if cell in free and cell != column.site:
                    self.stops[index], patrol = (self.turn, cell), free.index(cell)
                    self.patrols[patrol], free[patrol] = Patrol(cell, c.BUSY_TURNS[column.kind], True), None
                    break

    @cached_property
    def _imagined(self) -> list[tuple[str, int, _Timetable, list[int]]]:
        """The false story and the planted one, each with its number of columns, its moves and its targets."""
        rumoured, phantoms = self.rumours.columns, self.phantoms
        return [
            (FALSE, len(rumoured), _timetable(self.board, rumoured), self.rumours.targets),
            (PLANTED, len(phantoms), _timetable(self.board, phantoms), [each.site for each in phantoms]),
        ]

    def jam(self, turn: int) -> int | None:
        """The centre of the area that is jammed in this turn."""
        jam = self.campaign.jam
        return jam.cell if jam and jam.turn <= turn < jam.turn + c.JAM_TURNS else None

    def sightings(self) -> tuple[tuple[int, str], ...]:
        jam, sightings = self.jam(self.turn), []
        seen: tuple[int, ...] = ()
        for drone in self.drones:
            if drone.watched:
                seen += AREA[drone.cell]
        for index, (_, cell) in self._moves[self.turn]:
            if cell in seen and not self.stops[index] and (jam is None or cell not in AREA[jam]):
                column = self.columns[index]
                dice = self._luck.dice(f"drones/{self.turn}/{cell}/{column.turn}")
                if dice.roll() < (c.SPOT_IN_FOREST if self.board.terrain[cell] == FOREST else c.SPOT_IN_OPEN):
                    sightings.append((cell, column.kind if dice.roll() < c.IDENTIFY else c.UNKNOWN))
        # Sorted, since the columns' own order would tell which entered first.
        return tuple(sorted(sightings))

    def events(self) -> tuple[tuple[int, str], ...]:
        events, turn = [], self.turn
        for index, stop in enumerate(self.stops):
            if stop:
                if stop[0] == turn:
                    events.append((stop[1], STOPPED if self.columns[index].kind == c.REAL else DECOY_MET))
            elif self._arrivals[index] == turn and self.columns[index].kind == c.REAL:
                events.append((self.columns[index].site, STRIKE))
        return tuple(sorted(events))


def _timetable(board: Map, columns: Sequence[Column]) -> _Timetable:
    """A column that reaches its site has left the map, so its last move is not among them."""
    moves: _Timetable = defaultdict(list)
    for index, column in enumerate(columns):
        for turn, cells in enumerate(board.track(*column.way)[:-1], column.turn):
            moves[turn].append((index, (cells[0], cells[-1])))
    return moves
