"""Everything that knows about numba: compile options, the kernel cache, vector types, memory."""
