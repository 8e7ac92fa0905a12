"""What runs inside each side's own Python. `Side.call` reaches it; functions of the same name do the same work."""
