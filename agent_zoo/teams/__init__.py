"""Team learners: decentralised actors that share one network, trained with the whole state."""
