"""Learners with SB3's interface."""
