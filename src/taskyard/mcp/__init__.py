"""The board's tools for agents, over the Model Context Protocol."""
