"""Models that sum up the match so far as an embedding."""

from agent_zoo.networks.opponent_models.autoencoders import Meliba, Reconstructor
from agent_zoo.networks.opponent_models.base import Labels, OpponentModel, OpponentShape, OwnShape
from agent_zoo.networks.opponent_models.dron import DronFc2, DronMoe
from agent_zoo.networks.opponent_models.in_context import InContext, Reader
from agent_zoo.networks.opponent_models.types import Filter, Pace, Scout

__all__ = ["ENCODERS", "Labels", "OpponentModel", "OpponentShape", "OwnShape"]

ENCODERS: dict[str, type[OpponentModel]] = {
    "dron-fc2": DronFc2,
    "dron-moe": DronMoe,
    "liam": Reconstructor,
    "meliba": Meliba,
    "bayes": Filter,
    "scout": Scout,
    "pace": Pace,
    "in-context": InContext,
    "reader": Reader,
}
