"""One thin class per outside API, each over a batch of running games."""
