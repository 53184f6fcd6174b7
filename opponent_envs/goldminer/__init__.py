"""Gold Miner: two teams of two race to dig a map's gold without running out of energy."""
