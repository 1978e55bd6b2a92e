"""A file's bytes ⇄ typed arrays plus leftover bytes."""
