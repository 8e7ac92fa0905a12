"""The stated limits. Input past one is refused by name."""

KIB = 1024
MIB = 1024 * KIB

TITLE_CHARACTERS = 1_000
NAME_CHARACTERS = 200
KEY_CHARACTERS = 500
BODY_BYTES = MIB
NOTE_BYTES = 256 * KIB
METADATA_BYTES = 256 * KIB
METADATA_LEVELS = 32
ATTACHMENT_BYTES = 100 * MIB
CONTEXT_BYTES = 64 * KIB
PLAN_TASKS = 100_000
PARENTS = 10_000
SKILLS = 100
TASKS_PER_RUN = 50
CREATION_DEPTH = 5
LARGEST_NUMBER = 2**31 - 1


def size(count: int) -> str:
    """A number of bytes as people read it."""
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if count >= unit:
            return f"{count / unit:.1f}".removesuffix(".0") + f" {name}"
    return f"{count} bytes"
