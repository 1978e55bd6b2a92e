"""Models that are kept for the files that use them, and are developed no further."""
