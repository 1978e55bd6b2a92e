"""The lane engine: prediction and coding side by side in the lanes of vectors. See docs/lanes.md."""
