"""A profile's soul, skills, memory and access, as its workers and its owner see them."""

import subprocess
import sys

import pytest

from taskyard.lanes import persona
from tests.lanes.harnesses.claude import harness
from tests.support.script import Call, Say

pytestmark = pytest.mark.slow

FINISH = (Call("kanban_complete", {"summary": "Done."}), Say("Finished."))


def add_skill(folder, name, body, description="Does a thing."):
    path = folder / "skills" / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(f"\ufeff---\nname: {name}\ndescription: {description}\n---\n{body}\n", newline="\r\n")
    return path


@pytest.fixture
def own(yard):
    """The directory of profile `w`, whose worker keeps what it is told."""
    return yard.home / "profiles" / yard.profile("w", 'cat > "$OUT/told"')


def told(yard, profile="w", **fields):
    task = yard.board.create("Task", assignee=profile, **fields)
    return persona.load(yard.board.home, yard.board.home.profiles.get(profile), task)


def test_a_soul_is_set_replaced_and_unset(yard):
    (yard.root / "soul.md").write_bytes("\ufeffBe brief.\r\n简洁。\r\n".encode())
    yard("profile", "create", "w", "--command", "true", "--soul", "soul.md")
    assert told(yard).text == "\n## Who you are\n\nBe brief.\n简洁。\n"

    yard("profile", "edit", "w", "--soul", "-", input="Be kind.")
    assert "16 KiB" in yard("profile", "edit", "w", "--soul", "-", input="x" * 20_000, expect=1).stderr
    assert "empty" in yard("profile", "edit", "w", "--soul", "-", expect=2).stderr
    yard("profile", "edit", "w", "--model", "m")
    assert told(yard).text.endswith("\nBe kind.\n")

    yard("profile", "edit", "w", "--unset", "soul")
    assert told(yard) == persona.Persona()


def test_own_skills_are_listed_and_pinned_ones_are_given_from_the_nearest_place(yard, own):
    listed = add_skill(own, "pdf", "Unpinned steps.", ">\n  Reads PDF\n  files.")
    broken = add_skill(own, "broken", "Steps.", "Use when: always")
    near = add_skill(own, "sql", "The profile's SQL.")
    add_skill(yard.home, "sql", "The home's SQL.")
    shared = add_skill(yard.home, "style", "The home's style.")
    add_skill(yard.home, "unused", "Never shown.")

    text, folders = told(yard, skills=["sql", "style", "review"])

    assert f"- broken ({broken})\n- pdf ({listed}): Reads PDF files.\n" in text
    assert all(each in text for each in ("The profile's SQL.", "The home's style.", "You are the reviewer"))
    assert not any(each in text for each in ("Unpinned", "The home's SQL.", "unused", "\r", "\ufeff"))
    assert {near.parent, shared.parent, own / "skills"} < set(folders)
    assert not any(own.is_relative_to(folder) for folder in folders)
    assert f"{broken}, line 3" in yard("doctor", expect=None).stdout


def test_a_reviewer_finds_the_skill_that_was_pinned_for_the_implementer(yard, own):
    add_skill(own, "sql", "Join with care.")
    yard.profile("critic", 'cat > "$OUT/critic"')
    task = yard.board.create("Task", assignee="w", skills=["sql"], reviewer="critic")

    yard("run")

    assert yard.outcomes(task) == ["review_requested", "completed"]
    assert "Join with care." in (yard.out / "critic").read_text()


def test_a_missing_skill_warns_at_create_and_fails_the_launch(yard, own):
    source = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from taskyard.cli import main; main()"
    words = ["create", "Task", "--assignee", "w", "--skill", "sql", "--max-retries", "1"]
    created = subprocess.run([sys.executable, "-c", source, *words], env=yard.env, capture_output=True, text=True)
    places = f"sql/SKILL.md was looked for in {own}/skills, {yard.home}/skills, "
    assert places in created.stderr
    assert not {"yaml", "ruamel", "shutil"} & set(created.stdout.split())

    yard("run", expect=3)

    (task,) = yard.board.list()
    assert yard.outcomes(task) == ["spawn_failed"]
    assert places in task.block_reason
    assert not (yard.out / "told").exists()


@pytest.mark.parametrize("name", ["../skills/sql", "{home}/skills/sql", "..", "sql/"])
def test_a_skills_name_is_never_a_path(yard, own, name):
    add_skill(yard.home, "sql", "Steps.")
    (yard.home / "SKILL.md").write_text("Outside.")
    task = yard.board.create("Task", assignee="w", skills=[name.format(home=yard.home)])

    (warning,) = yard.board.warnings(task)

    assert "is not a skill's name" in warning


def test_every_part_is_bounded_and_says_where_it_was_cut(yard, own):
    (own / "SOUL.md").write_text("魂" * 100_000)
    (own / "memory").mkdir()
    (own / "memory/no-tenant.md").write_bytes(b"\xff\0note\n" * 100_000)
    names = [f"s{number}" for number in range(100)]
    for name in names:
        add_skill(yard.home, name, "step " * 7000)
        add_skill(own, f"own-{name}", "Steps.", "long " * 1000)

    text = told(yard, skills=names).text

    assert len(text.encode()) < 110 * 1024
    assert "\0" not in text
    for path in (own / "SOUL.md", own / "memory/no-tenant.md", yard.home / "skills/s1/SKILL.md"):
        assert f"The whole text is in {path}.]" in text
    assert f"{yard.home}/skills/s99\n\n[Left out." in text
    assert f"more left out. See {own}/skills.]" in text
    assert f"only the first 16 KiB of {own}/SOUL.md" in yard("doctor", expect=None).stdout


def test_a_command_worker_keeps_notes_through_a_variable(yard):
    yard.profile("w", 'cat > "$OUT/$KANBAN_TASK"; echo "- note of $KANBAN_TASK" >> "$KANBAN_MEMORY"')
    first = yard.board.create("First", assignee="w", tenant="../Acme Ltd")
    same, other = (
        yard.board.create("Next", assignee="w", tenant=tenant, parents=[first.id]) for tenant in ("../Acme Ltd", "b")
    )

    yard("run")

    assert f"- note of {first.id}" in (yard.out / same.id).read_text()
    assert "note of" not in (yard.out / other.id).read_text()
    assert len(yard.json("profile", "show", "w")["memory"]) == 2


def test_access_that_a_lane_cannot_enforce_is_marked_everywhere(yard):
    mark = "read-only (not enforced)"
    assert mark in yard("profile", "create", "w", "--command", "true", "--access", "read-only").stderr
    for words in (("profile", "list"), ("profile", "show", "w"), ("doctor",)):
        assert mark in yard(*words, expect=None).stdout
    assert yard.json("profile", "show", "w")["access_enforced"] is False

    assert yard("profile", "edit", "w", "--lane", "claude").stderr == ""
    assert "\tread-only\t" in yard("profile", "list").stdout
    assert mark in yard("profile", "edit", "w", "--lane", "command").stderr


def test_soul_a_pinned_skill_and_one_tenants_memory_reach_the_model(yard):
    with harness(yard) as agent:
        yard("profile", "create", "w", *agent.flags, "--soul", "-", input="You answer in haiku.")
        add_skill(yard.home, "sql", "Never select a star.")
        (yard.home / "profiles/w/memory").mkdir()
        (yard.home / "profiles/w/memory/tenant-globex.md").write_text("- Globex pays in yen.\n")
        agent.script.add(Call("kanban_remember", {"note": "Acme pays in euros."}), *FINISH, *FINISH)
        first = yard.board.create("Learn", assignee="w", tenant="acme")
        yard.board.create("Use", assignee="w", tenant="acme", skills=["sql"], parents=[first.id])

        assert "2 done." in yard("run").stdout

    earlier, later = agent.script.requests[0], agent.script.requests[-1]
    assert "euros" not in earlier.system
    assert "Never select a star." not in earlier.system
    assert all(each in later.system for each in ("You answer in haiku.", "Never select a star.", "Acme pays in euros."))
    assert not any("Globex" in request.system + request.prompt for request in agent.script.requests)


def test_the_orchestrator_can_route_work_and_cannot_do_it(yard):
    with harness(yard) as agent:
        yard("profile", "install", "orchestrator", *agent.flags)
        yard.profile("adder", "echo 4", description="Adds numbers.")
        route = Call("kanban_create", {"title": "Add 2 and 2", "assignee": "adder"})
        agent.script.add(agent.shell(f"touch {yard.out}/ran"), route, *FINISH)
        yard.board.create("Find 2 + 2", assignee="orchestrator")

        assert "2 done." in yard("run").stdout

    first = agent.script.requests[0]
    # The placeholder is Claude Code's own, and does nothing.
    assert {name for name in first.tools if not name.startswith("mcp__board__kanban_")} <= {"DeferredToolPlaceholder"}
    assert "mcp__board__kanban_list" in first.tools
    assert "- adder (write): Adds numbers." in first.system
    assert "You turn a goal into tasks" in first.system
    assert not (yard.out / "ran").exists()
