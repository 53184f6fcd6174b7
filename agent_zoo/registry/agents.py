"""The named agents. Each is a row: an algorithm, a network and some arguments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import agent_zoo
from agent_zoo.registry.plugins import HINT, check_name, load_plugins

# Our learners' families, so that a run can be planned without importing torch.
_FAMILIES = {
    "OpponentDQN": "OpponentDQN",
    "PredictorBank": "PredictorBank",
    **dict.fromkeys(("IPPO", "MAPPO", "IMAXPPO", "BeliefPPO"), "PPO"),
    **dict.fromkeys(("QMIX", "QPLEX"), "Q"),
}
_GROUPS = ("dron", "teams", "all")


@dataclass(frozen=True)
class Agent:
    """What `register_agent` was given."""

    learner: str | type  # A class, or the name of one of ours.
    policy: str | type
    arguments: dict[str, Any]
    summary: str

    @property
    def algorithm(self) -> str:
        """Name the learner, as a run's config does."""
        return self.learner if isinstance(self.learner, str) else self.learner.__name__

    @property
    def algorithm_class(self) -> Any:
        return getattr(agent_zoo, self.learner) if isinstance(self.learner, str) else self.learner

    @property
    def family(self) -> str:
        """Name the agents that share a preset, and so a budget and its tuning."""
        return family_of(self.learner)


def family_of(learner: Any) -> str:
    """Return the family of a learner, or of its name. Any other name is a family's own."""
    return _FAMILIES.get(learner, learner) if isinstance(learner, str) else learner.family


AGENTS: dict[str, Agent] = {}


def _check_learner(algorithm: Any) -> None:
    if isinstance(algorithm, str) and algorithm in _FAMILIES:
        return
    from agent_zoo.learners.base import Learner

    if not (isinstance(algorithm, type) and issubclass(algorithm, Learner)):
        raise ValueError(
            f"{getattr(algorithm, '__name__', algorithm)!r} is no subclass of agent_zoo.Learner or "
            f"of {', '.join(_FAMILIES)}, so a run could not save or resume it. Train any other "
            "algorithm, such as SB3's own, in a function of (task, seed), and enter that: "
            "agent-zoo benchmark FILE.py:FUNCTION"
        )


def register_agent(
    name: str,
    algorithm: str | type,
    policy: str | type = "MlpPolicy",
    summary: str = "",
    **arguments: Any,
) -> Agent:
    """Name an agent, for `train`, `sweep` and `benchmark`.

    :param algorithm: one of our learners or its name, a subclass of one, or a subclass of
        `Learner`. The agent takes the presets and the task settings of its `family`.
    :param policy: the network, by name or as a class.
    :param summary: a line for `agent-zoo list`.
    :param arguments: the learner's, such as `encoder=Mine`, or the run's `variations`. They
        override presets and tasks.
    """
    check_name("an agent", name)
    if name in _GROUPS or name in _OURS:
        raise ValueError(f"the agent's name {name!r} is taken")
    _check_learner(algorithm)
    AGENTS[name] = Agent(learner=algorithm, policy=policy, arguments=arguments, summary=summary)
    return AGENTS[name]


def _register(*rows: tuple[str, str, str, dict[str, Any], str]) -> dict[str, Agent]:
    return {
        name: register_agent(name, algorithm, policy, summary, **arguments)
        for name, algorithm, policy, arguments, summary in rows
    }


_OURS: set[str] = set()
_DECOUPLED = {"double_q": True}
DRON_AGENTS = _register(
    *(
        (name, "OpponentDQN", f"{network}Policy", arguments, summary)
        for name, network, arguments, summary in (
            ("dqn", "Plain", {}, "DQN without opponent features"),
            ("dqn-features", "PlainFeatures", {}, "a plain network of Fc2's size that sees them"),
            ("dron-fc2", "Fc2", {}, "joined state and opponent layers"),
            ("dron-moe", "Moe", {}, "experts gated by the opponent"),
            ("dual-fc2", "DualFc2", {}, "dueling Fc2"),
            ("dual-moe", "DualMoe", {}, "dueling Moe"),
            ("decouple-fc2", "Fc2", _DECOUPLED, "Fc2, double-Q"),
            ("decouple-moe", "Moe", _DECOUPLED, "Moe, double-Q"),
            ("decouple-dual-fc2", "DualFc2", _DECOUPLED, "dueling Fc2, double-Q"),
            ("decouple-dual-moe", "DualMoe", _DECOUPLED, "dueling Moe, double-Q"),
        )
    )
)
TEAM_AGENTS = _register(
    ("ippo", "IPPO", "MlpPolicy", {"critic": "local"}, "PPO with a local critic"),
    ("mappo", "MAPPO", "MlpPolicy", {}, "PPO with a critic that sees the state"),
    ("qmix", "QMIX", "MlpPolicy", {}, "Q-learning through a monotonic mixer"),
    ("qplex", "QPLEX", "MlpPolicy", {}, "Q-learning through a duplex dueling mixer"),
    *(
        (name, "IMAXPPO", "MlpPolicy", {"imitator": imitator}, f"MAPPO with {summary}")
        for name, imitator, summary in (
            ("sup-mappo", "supervised", "a forecast of the enemies, fitted by regression"),
            ("imax-gail", "gail", "a forecast learnt by GAIL"),
            ("imax-inq", "inq", "a forecast learnt by IQ-Learn"),
            ("imax-untrained", "untrained", "a forecast that is never trained: the control"),
        )
    ),
)
MATCH_AGENTS = _register(
    ("memoryless-ppo", "MAPPO", "MlpPolicy", {"history": False}, "PPO on the situation alone"),
    ("recurrent-ppo", "MAPPO", "GruPolicy", {}, "PPO with a memory, and no opponent model"),
    *(
        (name, "BeliefPPO", "MlpPolicy", {"encoder": name}, f"PPO with {summary}")
        for name, summary in (
            ("liam", "an embedding that reconstructs the opponent's observations and actions"),
            ("meliba", "a variational belief that predicts the opponent's later actions"),
            ("bayes", "a posterior over the opponent types that it trained against"),
            ("scout", "a recurrent posterior over those types"),
            ("pace", "a mean over the match that names the type, and a bonus for finding it out"),
            ("in-context", "a transformer over the match, which forecasts the opponent's actions"),
        )
    ),
    *(
        (f"{name}-ppo", "BeliefPPO", "MlpPolicy", {"encoder": name}, f"PPO with {name}'s network")
        for name in ("dron-fc2", "dron-moe")
    ),
    (
        *("reader", "BeliefPPO", "MlpPolicy", {"encoder": "reader", "variations": 256}),
        "PPO with a GRU and attention, which also trains against variations on its opponents",
    ),
    ("predictor-bank", "PredictorBank", "MlpPolicy", {}, "weighs built-in predictors; rps only"),
)
_OURS.update(AGENTS)


def default_agent(team_size: int) -> str:
    return "decouple-dual-moe" if team_size == 1 else "mappo"


def agent_names(words: Iterable[str], team_size: int) -> list[str]:
    """Expand `dron`, `teams`, and `all`, which is the one of those that suits the game."""
    groups = {"dron": DRON_AGENTS, "teams": TEAM_AGENTS}
    groups["all"] = DRON_AGENTS if team_size == 1 else TEAM_AGENTS
    return list(dict.fromkeys(name for word in words for name in groups.get(word, [word])))


def find_agent(name: str) -> Agent:
    """Look up an agent. The ending "+type" or "+action" adds a DQN's multitask head."""
    base, plus, label = name.partition("+")
    if base not in AGENTS:
        load_plugins()
    if base not in AGENTS:
        raise ValueError(f"unknown agent {name!r}; the agents are {', '.join(AGENTS)}. {HINT}")
    agent = AGENTS[base]
    if plus and not (agent.family == "OpponentDQN" and label in ("type", "action")):
        raise ValueError(f"unknown agent {name!r}: only a DQN may end in +type or +action")
    return replace(agent, arguments={**agent.arguments, "multitask": label}) if plus else agent
