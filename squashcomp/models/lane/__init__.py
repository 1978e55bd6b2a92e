"""The lane engine: prediction and coding side by side in vectors. docs/lanes.md specifies it."""
