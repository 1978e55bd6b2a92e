"""Data for the tests and benchmarks: real samples, the corpus, and seeded sources."""
