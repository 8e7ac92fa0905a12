# The journal's task, created anew at nine on every weekday while `kanban serve` runs.
name: journal-recurring
tasks:
  - key: entry
    title: Add today's entry to journal.md
    workspace: dir:~/kanban-examples/journal
    assignee: diarist # For a real agent, name its profile here.
    schedule: "0 9 * * 1-5"
    timezone: Europe/Paris
