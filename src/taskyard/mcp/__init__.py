"""The board's tools for agents, over the Model Context Protocol."""

from taskyard.mcp import routing, tools

__all__ = ["routing", "tools"]  # Importing a module registers its tools.
