"""Grid soccer: two players, one ball, simultaneous moves."""
