"""Plans: from a file (`sources`), to checked entries (`checking`), to tasks on the board (`placing`)."""
