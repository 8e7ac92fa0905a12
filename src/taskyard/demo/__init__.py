"""`kanban demo`: ordinary programs analyse a clone of a git repository, on a throw-away board."""
