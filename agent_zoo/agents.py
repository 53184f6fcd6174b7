"""The named agents. Each is a row: an algorithm, a network and some arguments."""

from typing import Any, NamedTuple


class Agent(NamedTuple):
    algorithm: str
    policy: str
    arguments: dict[str, Any]
    summary: str


_DECOUPLED = {"double_q": True}
AGENTS = {
    "dqn": Agent("OpponentDQN", "PlainPolicy", {}, "DQN without opponent features"),
    "dqn-features": Agent(
        "OpponentDQN", "PlainFeaturesPolicy", {}, "a plain network of Fc2's size that sees them"
    ),
    "dron-fc2": Agent("OpponentDQN", "Fc2Policy", {}, "joined state and opponent layers"),
    "dron-moe": Agent("OpponentDQN", "MoePolicy", {}, "experts gated by the opponent"),
    "dual-fc2": Agent("OpponentDQN", "DualFc2Policy", {}, "dueling Fc2"),
    "dual-moe": Agent("OpponentDQN", "DualMoePolicy", {}, "dueling Moe"),
    "decouple-fc2": Agent("OpponentDQN", "Fc2Policy", _DECOUPLED, "Fc2, double-Q"),
    "decouple-moe": Agent("OpponentDQN", "MoePolicy", _DECOUPLED, "Moe, double-Q"),
    "decouple-dual-fc2": Agent("OpponentDQN", "DualFc2Policy", _DECOUPLED, "dueling Fc2, double-Q"),
    "decouple-dual-moe": Agent("OpponentDQN", "DualMoePolicy", _DECOUPLED, "dueling Moe, double-Q"),
}
DEFAULT_AGENT = "decouple-dual-moe"


def find_agent(name: str) -> Agent:
    """Look up an agent. The ending "+type" or "+action" adds the multitask head."""
    base, plus, label = name.partition("+")
    if base not in AGENTS or (plus and label not in ("type", "action")):
        raise ValueError(
            f"unknown agent {name!r}; the agents are {', '.join(AGENTS)}, "
            "and each may end in +type or +action"
        )
    agent = AGENTS[base]
    return agent._replace(arguments={**agent.arguments, "multitask": label}) if plus else agent
