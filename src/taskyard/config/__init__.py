"""The home's layout, its settings and its profiles."""
