"""Headerless binary, whose item type and row length are guessed."""
