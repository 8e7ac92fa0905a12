"""Plain types, legal moves, errors and limits. No I/O."""
