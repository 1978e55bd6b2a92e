"""The encoder's choices for the lane engine."""
