"""Run folders: planning, training, sweeping and loading them."""
