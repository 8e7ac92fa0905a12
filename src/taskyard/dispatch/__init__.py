"""Reconcile, admit, start; and the keeper that tends each run."""
