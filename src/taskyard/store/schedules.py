"""Recurring schedules."""

from taskyard.model.records import Schedule
from taskyard.store.table import Table

SCHEDULES = Table("schedules", Schedule)
