"""What `recover` finds in a damaged file, and what it makes of that."""
