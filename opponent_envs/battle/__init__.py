"""The battle: SMACv2's races, starts and spaces, without StarCraft."""
