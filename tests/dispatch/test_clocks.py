import subprocess
import sys

import psutil
import pytest

from tests.support import programs
from tests.support.yard import eventually, is_alive

# Stands in for the wall clock and the host's name in every Python process, keepers included.
FAKE_HOST = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
static long shift(void) {
    long seconds = 0;
    FILE *file = fopen(SHIFT_FILE, "r");
    if (file) { if (fscanf(file, "%ld", &seconds) != 1) seconds = 0; fclose(file); }
    return seconds;
}
int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = ((int (*)(clockid_t, struct timespec *)) dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) now->tv_sec += shift();
    return result;
}
int uname(struct utsname *names) {
    int result = ((int (*)(struct utsname *)) dlsym(RTLD_NEXT, "uname"))(names);
    snprintf(names->nodename, sizeof names->nodename, "host%ld", shift());
    return result;
}
"""


@pytest.mark.slow
def test_sleep_a_changed_clock_and_a_new_host_name_cost_nothing(yard):
    programs.from_the_system("cc", "build-essential")
    shift, library = yard.root / "shift", yard.root / "fake.so"
    build = ["cc", "-shared", "-fPIC", f'-DSHIFT_FILE="{shift}"', "-xc", "-", "-o", library, "-ldl"]
    subprocess.run(build, input=FAKE_HOST, text=True, check=True)
    # Keepers start with an empty environment, so the library gets in through the interpreter's path.
    python = yard.root / "python"
    python.write_text(f'#!/bin/sh\nLD_PRELOAD={library} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    launcher = f"import sys; sys.executable = {str(python)!r}; from taskyard.cli import main; main()"

    yard.profile("w", 'echo $$ >> "$OUT/pid"; while :; do echo tick; sleep 0.05; done')
    yard.profile("probe", "true")
    task = yard.board.create("task", assignee="w", max_runtime="45m", max_retries=1)
    yard.serve(program=(python, "-c", launcher))
    worker = psutil.Process(int(yard.written("pid")))
    assert any(str(library) in each.path for each in worker.parent().memory_maps())
    for hours in (8, -8):
        shift.write_text(str(hours * 3600))
        probe = yard.until(yard.board.create("probe", assignee="probe"), "done")
        assert round((probe.completed_ms - probe.created_ms) / 3600_000) == hours
        logged = len(yard("log", task.id).stdout)
        eventually(lambda logged=logged: len(yard("log", task.id).stdout) > logged)
    assert (yard.outcomes(task), yard.written("pid")) == ([None], str(worker.pid))
    yard("block", task.id)
    eventually(lambda: not is_alive(worker.pid))
