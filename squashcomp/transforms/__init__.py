"""A typed array ⇄ grids of integers: decimals, lattices, dictionaries, float bits."""
