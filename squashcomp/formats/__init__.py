"""Free: where a file's numbers lie. Each format cuts a file into segments."""
