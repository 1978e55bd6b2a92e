"""Integer frequencies and the range coder."""
