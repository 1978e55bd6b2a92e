"""The most that a stream may ask of a reader. Past any of these, it is refused unread."""

# Frozen: stored files depend on these constants.
MAX_BLOCK_BYTES = 1 << 26  # restored bytes in one block; the encoder aims for half at most
MAX_BLOCK_VALUES = 1 << 25
MAX_BLOCKS = 1 << 22
MAX_FRAME_BYTES = MAX_BLOCK_BYTES + (1 << 24)  # a stored block with its dtype, or a full index
MAX_PIECES = 3  # in one block: what comes before the numbers, the numbers, and what comes after
MAX_ARRAY_BYTES = (1 << 63) - 1  # numpy's own limit
MAX_DIMENSIONS = 64  # numpy's own limit
MAX_FIELDS = 1 << 16  # in one record
MAX_NESTING = 16  # of records within records
