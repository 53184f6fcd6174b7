"""Quiz bowl's content model, and the preparation of a corpus for the buzzing game."""

from agent_zoo.quizbowl.guesser import Guesser, load_guesser

__all__ = ["Guesser", "load_guesser"]
