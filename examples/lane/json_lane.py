"""The `json` lane: a program gets its task as a JSON object on standard input, and no shell comes between."""

import json
import shlex

from taskyard.config.profiles import Profile
from taskyard.lanes.base import Job, Launch, ProgramLane
from taskyard.model.errors import InvalidInput


class JsonLane(ProgramLane):
    def check(self, profile: Profile) -> None:
        try:
            words = shlex.split(profile.command or "")
        except ValueError as error:
            raise InvalidInput(f"The command of profile {profile.name} cannot be read: {error}.") from None
        if not words:
            raise InvalidInput(f"Profile {profile.name} is on the json lane, so it needs --command 'PROGRAM ARGS'.")

    def launch(self, job: Job) -> Launch:
        task = {"id": job.task.id, "title": job.task.title, "context": job.context}
        return Launch(shlex.split(job.profile.command or ""), json.dumps(task))
