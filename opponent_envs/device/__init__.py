"""Batches whose records lie in torch tensors, and whose rules run there: on a GPU or the CPU."""
