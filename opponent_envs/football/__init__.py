"""The three academy scenarios of Google Research Football: our simulator, and the real one."""
