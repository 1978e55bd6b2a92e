"""Choosing a named code's parameters, and choosing among the codes."""
