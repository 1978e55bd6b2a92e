"""Frozen: a plane ⇄ simpler planes. Each `split` stands beside its `join`."""
