"""Repeated rock-paper-scissors."""
