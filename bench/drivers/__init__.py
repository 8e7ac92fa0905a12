"""What runs inside each side's own Python. Both drivers have the same functions, and `Side.call` reaches them."""
