"""Cron expressions and time zones."""

from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from taskyard.model import values
from taskyard.model.errors import InvalidInput

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORM = "Write minute, hour, day of month, month and day of week, as in '0 9 * * 1-5'."


def expression(value: object) -> str:
    spelled = values.label(value, "schedule")
    parts = _NICKNAMES.get(spelled.lower(), spelled).split()
    # With seconds, cronsim runs a fixed time twice on the night that the clocks go back, and skips it in spring.
    if len(parts) == 6 and not any(part.startswith("*") for part in parts[1:3]):
        raise InvalidInput(f"A schedule with a fixed time of day has five fields, and {spelled!r} has six. {_FORM}")
    return " ".join(parts)


def zone_name(value: object) -> str:
    """The zone that was asked for, or else this machine's. A name, since an offset would miss daylight saving."""
    if (name := values.optional_label(value, "timezone")) is None:
        from tzlocal import get_localzone_name

        try:
            name = get_localzone_name()
        except LookupError:
            name = None
    if not name:
        raise InvalidInput("This machine's time zone has no name. Give one, such as --timezone Europe/Paris.")
    return name


def next_after(cron: str, timezone: str, moment_ms: int) -> int | None:
    """The first due time that is later than a moment, or None if the next fifty years have none."""
    start = datetime.fromtimestamp(moment_ms // 1000, _zone(timezone))
    try:
        # Started in an hour that is being repeated, cronsim first gives fixed times of that hour's first round.
        moments = (int(each.timestamp()) * 1000 for each in CronSim(cron, start))
        return next((each for each in moments if each > moment_ms), None)
    except CronSimError as error:
        raise InvalidInput(f"{values.shown(cron)} is not a cron expression: {str(error).lower()}. {_FORM}") from None
    except (OverflowError, ValueError):  # past the year 9999
        return None


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        from difflib import get_close_matches
        from zoneinfo import available_timezones

        known = {each.lower(): each for each in available_timezones()}
        close = get_close_matches(name.lower(), known, 1, 0.7)
        hint = f"Did you mean {known[close[0]]}?" if close else "Use a name such as Europe/Paris or UTC."
        raise InvalidInput(f"Unknown timezone {values.shown(name)}. {hint}") from None
