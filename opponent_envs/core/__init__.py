"""What all games share: records, random streams, fog, opponents and the running batch."""
