# Every task works in the same directory, so each finds what the earlier ones left.
name: journal
tasks:
  - key: entry
    title: Add today's entry to journal.md
    workspace: dir:~/kanban-examples/journal
    assignee: diarist # For a real agent, name its profile here.
