"""The `command` lane: any shell text, with the worker context on standard input."""

from taskyard.config.profiles import Profile
from taskyard.lanes import guidance
from taskyard.lanes.base import Exit, Job, Launch, ProgramLane, last_output, quoting
from taskyard.model.errors import InvalidInput
from taskyard.model.records import Ending

_SHELL_COULD_NOT_START = (126, 127)


class CommandLane(ProgramLane):
    def check(self, profile: Profile) -> None:
        if not profile.command:
            raise InvalidInput(f"Profile {profile.name} is on the command lane, so it needs --command 'SHELL TEXT'.")

    def launch(self, job: Job) -> Launch:
        return Launch(["/bin/sh", "-c", job.profile.command or ""], f"{job.context}\n{guidance.for_commands(job)}")

    def ending(self, exited: Exit) -> Ending:
        if exited.code in _SHELL_COULD_NOT_START:
            return Ending("spawn_failed", quoting("The shell could not start a command.", last_output(exited.log)))
        return super().ending(exited)
