"""Each game's observation table, from its layout."""

import re
from itertools import groupby

from agent_zoo.runs.report import markdown_table
from opponent_envs.core.record import LEFT
from opponent_envs.registry import find

SHOWN = {
    "soccer": ("Soccer", {}),
    "quizbowl": ("QuizBowl", {}),
    "battle": ("Battle", {"history": True}),
    "goldminer": ("GoldMiner", {}),
    "football": ("Football", {"scenario": "counterattack_hard"}),
    "rps": ("RockPaperScissors", {}),
    "football-egocentric": ("Football", {"features": "egocentric"}),
}
_NUMBER = r"[-+]?\d+"


def _row_of(feature):
    """Numbered features of one kind share a row, as do the plain ones between them."""
    kind, *numbered = re.split(_NUMBER, feature.name)
    block = "history" if feature.history else "enemies" if feature.enemy else "situation"
    return block, kind if numbered else ""


def _table(env):
    rows, first = [], 0
    for (block, _), features in groupby(env.game.observation_features(LEFT), _row_of):
        features = list(features)
        names = dict.fromkeys(re.sub(_NUMBER, "#", feature.name) for feature in features)
        low, high = min(f.low for f in features), max(f.high for f in features)
        last = first + len(features) - 1
        columns = f"{first} to {last}" if last > first else first
        rows.append([columns, ", ".join(names), f"{low:.3g} to {high:.3g}", block])
        first = last + 1
    agent = env.possible_agents[0]
    return (
        f"PettingZoo's agents are `{agent}` to `{env.possible_agents[-1]}`. Each plays "
        f"`{env.action_space(agent)}` and observes {first} floats; # stands for a number.\n\n"
        f"{markdown_table(['Columns', 'Names', 'Within', 'Block'], rows)}"
    )


def tables():
    for name, (game, options) in SHOWN.items():
        yield f"layout-{name}", _table(find(f"opponent_envs/{game}-v0").parallel_env(**options))
