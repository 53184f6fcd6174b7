"""Batches whose records lie in torch tensors, and whose rules run there, a thread for each game."""
