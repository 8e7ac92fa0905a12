"""Boards as files. One format, described in docs/data.md, serves export, import, backup and restore."""
