"""Local time and service days. Elsewhere a time is whole seconds or minutes since the epoch."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from models.calendar import Calendar
from models.flow.series import DAY_MINUTES as DAY_MINUTES
from streams.core.config.service import Time
from streams.core.errors import UserError
from streams.core.language import listed, say

DAY_S = 60 * DAY_MINUTES
MAX_DAY_HOURS = 25  # when the clocks go back
EPOCH = date(1970, 1, 1)


def date_of(day: int) -> date:
    return EPOCH + timedelta(int(day))


def minute_at(iso: str) -> int:
    """The inverse of `LocalTime.iso`."""
    return int(datetime.fromisoformat(iso).timestamp()) // 60


class LocalTime:
    """Converts between epoch minutes, local time and service days.

    A service day has 1,440 slots, one for each minute on the wall clock from the time at which it starts.
    """

    def __init__(self, settings: Time) -> None:
        self.zone = ZoneInfo(settings.zone)
        self._day_starts = timedelta(minutes=settings.day_start_minutes)
        self.minutes_of = lru_cache(maxsize=8)(self._minutes_of)

    def day_and_slot(self, minute: int) -> tuple[date, int]:
        shifted = self.moment(minute).replace(tzinfo=None) - self._day_starts
        return shifted.date(), shifted.hour * 60 + shifted.minute

    def day_of(self, minute: int) -> date:
        return self.day_and_slot(minute)[0]

    def days_and_slots(self, minutes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`day_and_slot` for an array; days come as `date.toordinal` numbers."""
        distinct = pa.array(minutes).dictionary_encode()  # by hashing, which is faster than `unique`
        index, found = distinct.indices.to_numpy(), map(self.day_and_slot, distinct.dictionary.to_pylist())
        pairs = [(day.toordinal(), slot) for day, slot in found]
        days, slots = np.array(pairs, np.int64).reshape(-1, 2).T
        return days[index], slots[index]

    def wall_seconds(self, seconds: np.ndarray) -> np.ndarray:
        """Epoch seconds as the wall clock shows them, so that dividing by a day gives the calendar date."""
        quarters = pa.array(seconds // 900).dictionary_encode()
        offsets = (self.moment(quarter * 15).utcoffset() for quarter in quarters.dictionary.to_pylist())
        offsets_s = np.array([(offset or timedelta()).total_seconds() for offset in offsets], np.int64)
        return seconds + offsets_s[quarters.indices.to_numpy()]

    def minute_of(self, moment: datetime) -> int:
        return int((moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp()) // 60

    def calendar_day(self, minute: int) -> int:
        """In days since the epoch."""
        return (self.moment(minute).date() - EPOCH).days

    def calendar_days(self, minutes: np.ndarray) -> np.ndarray:
        """`calendar_day` for an array."""
        return self.wall_seconds(minutes * 60) // DAY_S

    def midnight(self, day: int) -> int:
        """The minute at which that calendar day begins."""
        return int(datetime.combine(date_of(day), time(), self.zone).timestamp()) // 60

    def iso(self, minute: int) -> str:
        """For topics and keys: with its offset, so that the hour that repeats in autumn stays two hours."""
        return self.moment(minute).isoformat()

    def plain(self, minute: int) -> str:
        """For files: as on the wall clock, with an offset only where that alone is ambiguous."""
        local = self.moment(minute)
        ambiguous = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
        return (local if ambiguous else local.replace(tzinfo=None)).isoformat(" ")

    def counted_minutes(self, day: date) -> np.ndarray:
        """`minutes_of`, with -1 for the slots that the clocks skip."""
        return self.history_minutes(day)[:DAY_MINUTES]

    def real_minutes(self, day: date) -> np.ndarray:
        """Every minute of the service day. When the clocks change, there are more or fewer than it has slots."""
        return np.arange(self.minutes_of(day)[0], self.minutes_of(day + timedelta(1))[0])

    def wall_slots(self, day: date) -> np.ndarray:
        """The slot of each of `real_minutes`."""
        minutes = self.real_minutes(day)
        return np.arange(DAY_MINUTES) if len(minutes) == DAY_MINUTES else self.days_and_slots(minutes)[1]

    def history_slots(self, day: date) -> np.ndarray:
        """Where the history keeps each of `real_minutes`: in its slot, or if the clocks repeat it, after the last."""
        slots = self.wall_slots(day)
        repeats = self.real_minutes(day) != self.minutes_of(day)[slots]
        slots[repeats] = DAY_MINUTES + np.arange(repeats.sum())
        return slots

    def history_minutes(self, day: date) -> np.ndarray:
        """The inverse of `history_slots`, with -1 for the slots that the clocks skip."""
        slots = self.history_slots(day)
        minutes = np.full(max(DAY_MINUTES, len(slots)), -1)
        minutes[slots] = self.real_minutes(day)
        return minutes

    def moment(self, minute: int) -> datetime:
        return datetime.fromtimestamp(int(minute) * 60, self.zone)

    def _minutes_of(self, day: date) -> np.ndarray:
        """The minute of each slot. Skipped slots borrow the next hour's; a repeated slot is its first."""
        start = datetime(day.year, day.month, day.day, tzinfo=self.zone) + self._day_starts
        quarters = [(start + timedelta(minutes=slot)).timestamp() // 60 for slot in range(0, DAY_MINUTES, 15)]
        return (np.array(quarters, np.int64)[:, None] + np.arange(15)).ravel()


def calendar_of(settings: Time) -> Calendar:
    try:
        codes = settings.country.replace(",", " ").split() or [""]
        return Calendar(codes, settings.holidays, settings.workdays)
    except ValueError as error:
        raise UserError(str(error)) from None


def calendar_warnings(settings: Time, until: date) -> list[str]:
    calendar, warnings = calendar_of(settings), []
    if choices := calendar.subdivisions_to_choose_from():
        home = calendar.countries[0]
        country, is_assumed, _ = home.partition("-")
        warnings.append(
            say(
                "Holidays differ within {country}, and only {used} are used. In time.country or --country, "
                "add your subdivision, as in {country}-{first}: {choices}.",
                country=country,
                used=say("those of {home}", home=home) if is_assumed else say("the national ones"),
                first=choices[0],
                choices=listed(choices),
            )
        )
    if calendar.has_run_out(until):
        warnings.append(
            say(
                "The holidays and make-up workdays of {year} are not all known for {country}. "
                "Upgrade the `holidays` package, or list them in time.holidays and time.workdays.",
                year=until.year,
                country=settings.country,
            )
        )
    return warnings
