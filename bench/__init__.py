"""Taskyard and Hermes, measured side by side. Hermes's Python imports this package too, so it stays empty."""
