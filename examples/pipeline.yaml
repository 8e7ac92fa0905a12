# Each stage starts when the one before is done, and reads its hand-off.
name: pipeline
tasks:
  - key: split
    title: List the words of this text, one on each line
    body: |
      > The board holds the task, the worker takes the task,
      > and the next worker reads what the last worker wrote.
    assignee: splitter # For a real agent, name its profile here,
  - key: count
    title: Count how often each word occurs
    parents: [split]
    assignee: counter # here,
  - key: rank
    title: Name the three most frequent words
    parents: [count]
    assignee: ranker # and here.
