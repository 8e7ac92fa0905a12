# One profile, several tasks, no links: they all run at once.
name: fan-out
tasks:
  - key: small
    title: Factor 2026
    assignee: &worker factorer # For a real agent, name its profile here.
  - key: medium
    title: Factor 1000001
    assignee: *worker
  - key: large
    title: Factor 600851475143
    assignee: *worker
