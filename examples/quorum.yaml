# Three workers answer on their own, and a judge sees all their answers.
name: quorum
tasks:
  - &question
    key: calendar
    title: Is 2100 a leap year?
    body: "End with the line `vote: yes` or `vote: no`."
    assignee: calendar # For real agents, name a profile on each assignee line.
  - <<: *question
    key: careful
    assignee: careful
  - <<: *question
    key: hasty
    assignee: hasty
  - key: verdict
    title: Give the majority's answer
    parents: [calendar, careful, hasty]
    assignee: judge
