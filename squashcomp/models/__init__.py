"""Frozen: a plane of integers ⇄ bytes. `payload/ids.py` lists the models."""
