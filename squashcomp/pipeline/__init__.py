"""Cutting data into blocks, choosing a plan for each by codelength, and running them."""
