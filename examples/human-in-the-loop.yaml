# A worker asks a question and goes on with the answer. The last step waits for a person's release.
name: human-in-the-loop
tasks:
  - key: draft
    title: Write the release note to draft.txt
    body: Ask what the release is called. Do not guess.
    workspace: dir:~/kanban-examples/release
    assignee: drafter # For a real agent, name its profile here,
  - key: publish
    title: Copy draft.txt to published.txt
    parents: [draft]
    hold: Read draft.txt before it goes out.
    workspace: dir:~/kanban-examples/release
    assignee: publisher # and here.
