# One profile looks after 50 directories, each with a tenant of its own. max_in_progress says how many run at once.
name: fleet
tasks:
  - &site
    key: site-01
    title: Write status.txt for this site
    assignee: caretaker # For a real agent, name its profile here.
    tenant: site-01
    workspace: dir:~/kanban-examples/fleet/site-01
  - {<<: *site, key: site-02, tenant: site-02, workspace: "dir:~/kanban-examples/fleet/site-02"}
  - {<<: *site, key: site-03, tenant: site-03, workspace: "dir:~/kanban-examples/fleet/site-03"}
  - {<<: *site, key: site-04, tenant: site-04, workspace: "dir:~/kanban-examples/fleet/site-04"}
  - {<<: *site, key: site-05, tenant: site-05, workspace: "dir:~/kanban-examples/fleet/site-05"}
  - {<<: *site, key: site-06, tenant: site-06, workspace: "dir:~/kanban-examples/fleet/site-06"}
  - {<<: *site, key: site-07, tenant: site-07, workspace: "dir:~/kanban-examples/fleet/site-07"}
  - {<<: *site, key: site-08, tenant: site-08, workspace: "dir:~/kanban-examples/fleet/site-08"}
  - {<<: *site, key: site-09, tenant: site-09, workspace: "dir:~/kanban-examples/fleet/site-09"}
  - {<<: *site, key: site-10, tenant: site-10, workspace: "dir:~/kanban-examples/fleet/site-10"}
  - {<<: *site, key: site-11, tenant: site-11, workspace: "dir:~/kanban-examples/fleet/site-11"}
  - {<<: *site, key: site-12, tenant: site-12, workspace: "dir:~/kanban-examples/fleet/site-12"}
  - {<<: *site, key: site-13, tenant: site-13, workspace: "dir:~/kanban-examples/fleet/site-13"}
  - {<<: *site, key: site-14, tenant: site-14, workspace: "dir:~/kanban-examples/fleet/site-14"}
  - {<<: *site, key: site-15, tenant: site-15, workspace: "dir:~/kanban-examples/fleet/site-15"}
  - {<<: *site, key: site-16, tenant: site-16, workspace: "dir:~/kanban-examples/fleet/site-16"}
  - {<<: *site, key: site-17, tenant: site-17, workspace: "dir:~/kanban-examples/fleet/site-17"}
  - {<<: *site, key: site-18, tenant: site-18, workspace: "dir:~/kanban-examples/fleet/site-18"}
  - {<<: *site, key: site-19, tenant: site-19, workspace: "dir:~/kanban-examples/fleet/site-19"}
  - {<<: *site, key: site-20, tenant: site-20, workspace: "dir:~/kanban-examples/fleet/site-20"}
  - {<<: *site, key: site-21, tenant: site-21, workspace: "dir:~/kanban-examples/fleet/site-21"}
  - {<<: *site, key: site-22, tenant: site-22, workspace: "dir:~/kanban-examples/fleet/site-22"}
  - {<<: *site, key: site-23, tenant: site-23, workspace: "dir:~/kanban-examples/fleet/site-23"}
  - {<<: *site, key: site-24, tenant: site-24, workspace: "dir:~/kanban-examples/fleet/site-24"}
  - {<<: *site, key: site-25, tenant: site-25, workspace: "dir:~/kanban-examples/fleet/site-25"}
  - {<<: *site, key: site-26, tenant: site-26, workspace: "dir:~/kanban-examples/fleet/site-26"}
  - {<<: *site, key: site-27, tenant: site-27, workspace: "dir:~/kanban-examples/fleet/site-27"}
  - {<<: *site, key: site-28, tenant: site-28, workspace: "dir:~/kanban-examples/fleet/site-28"}
  - {<<: *site, key: site-29, tenant: site-29, workspace: "dir:~/kanban-examples/fleet/site-29"}
  - {<<: *site, key: site-30, tenant: site-30, workspace: "dir:~/kanban-examples/fleet/site-30"}
  - {<<: *site, key: site-31, tenant: site-31, workspace: "dir:~/kanban-examples/fleet/site-31"}
  - {<<: *site, key: site-32, tenant: site-32, workspace: "dir:~/kanban-examples/fleet/site-32"}
  - {<<: *site, key: site-33, tenant: site-33, workspace: "dir:~/kanban-examples/fleet/site-33"}
  - {<<: *site, key: site-34, tenant: site-34, workspace: "dir:~/kanban-examples/fleet/site-34"}
  - {<<: *site, key: site-35, tenant: site-35, workspace: "dir:~/kanban-examples/fleet/site-35"}
  - {<<: *site, key: site-36, tenant: site-36, workspace: "dir:~/kanban-examples/fleet/site-36"}
  - {<<: *site, key: site-37, tenant: site-37, workspace: "dir:~/kanban-examples/fleet/site-37"}
  - {<<: *site, key: site-38, tenant: site-38, workspace: "dir:~/kanban-examples/fleet/site-38"}
  - {<<: *site, key: site-39, tenant: site-39, workspace: "dir:~/kanban-examples/fleet/site-39"}
  - {<<: *site, key: site-40, tenant: site-40, workspace: "dir:~/kanban-examples/fleet/site-40"}
  - {<<: *site, key: site-41, tenant: site-41, workspace: "dir:~/kanban-examples/fleet/site-41"}
  - {<<: *site, key: site-42, tenant: site-42, workspace: "dir:~/kanban-examples/fleet/site-42"}
  - {<<: *site, key: site-43, tenant: site-43, workspace: "dir:~/kanban-examples/fleet/site-43"}
  - {<<: *site, key: site-44, tenant: site-44, workspace: "dir:~/kanban-examples/fleet/site-44"}
  - {<<: *site, key: site-45, tenant: site-45, workspace: "dir:~/kanban-examples/fleet/site-45"}
  - {<<: *site, key: site-46, tenant: site-46, workspace: "dir:~/kanban-examples/fleet/site-46"}
  - {<<: *site, key: site-47, tenant: site-47, workspace: "dir:~/kanban-examples/fleet/site-47"}
  - {<<: *site, key: site-48, tenant: site-48, workspace: "dir:~/kanban-examples/fleet/site-48"}
  - {<<: *site, key: site-49, tenant: site-49, workspace: "dir:~/kanban-examples/fleet/site-49"}
  - {<<: *site, key: site-50, tenant: site-50, workspace: "dir:~/kanban-examples/fleet/site-50"}
