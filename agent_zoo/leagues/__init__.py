"""Leagues: populations that grow by training against their own members."""
