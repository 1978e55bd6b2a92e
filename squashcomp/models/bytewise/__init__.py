"""Context mixing over bytes that are not numbers."""
