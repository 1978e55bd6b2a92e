"""Reading a compressed array by slices, and writing one as its rows arrive."""
