"""The `agent-zoo` command."""
