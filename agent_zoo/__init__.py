"""Opponent-modelling agents with Stable-Baselines3's interface."""

from typing import TYPE_CHECKING

from opponent_envs.exports import lazily

if TYPE_CHECKING:
    from agent_zoo.benchmark.results import load_results as load_results
    from agent_zoo.common.pettingzoo_team import PettingZooTeam as PettingZooTeam
    from agent_zoo.common.schedules import Decay as Decay
    from agent_zoo.common.soap import Soap as Soap
    from agent_zoo.evaluation.callback import EvaluationCallback as EvaluationCallback
    from agent_zoo.evaluation.scores import evaluate as evaluate
    from agent_zoo.learners.base import Learner as Learner
    from agent_zoo.learners.belief import BeliefPPO as BeliefPPO
    from agent_zoo.learners.dqn import OpponentDQN as OpponentDQN
    from agent_zoo.learners.imax import IMAXPPO as IMAXPPO
    from agent_zoo.learners.ppo import IPPO as IPPO
    from agent_zoo.learners.ppo import MAPPO as MAPPO
    from agent_zoo.learners.predictor_bank import PredictorBank as PredictorBank
    from agent_zoo.learners.qmix import QMIX as QMIX
    from agent_zoo.learners.qmix import QPLEX as QPLEX
    from agent_zoo.learners.settings import Settings as Settings
    from agent_zoo.networks.actor_critic import Fc2ActorCriticPolicy as Fc2ActorCriticPolicy
    from agent_zoo.networks.actor_critic import MoeActorCriticPolicy as MoeActorCriticPolicy
    from agent_zoo.networks.opponent_models import OpponentModel as OpponentModel
    from agent_zoo.networks.policies import DualFc2Policy as DualFc2Policy
    from agent_zoo.networks.policies import DualMoePolicy as DualMoePolicy
    from agent_zoo.networks.policies import Fc2Policy as Fc2Policy
    from agent_zoo.networks.policies import MoePolicy as MoePolicy
    from agent_zoo.networks.policies import PlainFeaturesPolicy as PlainFeaturesPolicy
    from agent_zoo.networks.policies import PlainPolicy as PlainPolicy
    from agent_zoo.populations.self_play import SelfPlay as SelfPlay
    from agent_zoo.populations.variations import with_variations as with_variations
    from agent_zoo.quizbowl import load_guesser as load_guesser
    from agent_zoo.registry import register_agent as register_agent
    from agent_zoo.registry import register_preset as register_preset
    from agent_zoo.registry import register_task as register_task
    from agent_zoo.runs.loading import load as load

# Imported on first use, so that the command line starts without torch.
_MODULES = {
    "OpponentDQN": "learners.dqn",
    "IPPO": "learners.ppo",
    "MAPPO": "learners.ppo",
    "IMAXPPO": "learners.imax",
    "BeliefPPO": "learners.belief",
    "PredictorBank": "learners.predictor_bank",
    "SelfPlay": "populations.self_play",
    "QMIX": "learners.qmix",
    "QPLEX": "learners.qmix",
    "PettingZooTeam": "common.pettingzoo_team",
    "register_agent": "registry",
    "register_preset": "registry",
    "register_task": "registry",
    "Fc2ActorCriticPolicy": "networks.actor_critic",
    "MoeActorCriticPolicy": "networks.actor_critic",
    "Learner": "learners.base",
    "OpponentModel": "networks.opponent_models",
    "EvaluationCallback": "evaluation.callback",
    "Decay": "common.schedules",
    "Soap": "common.soap",
    "Settings": "learners.settings",
    "evaluate": "evaluation.scores",
    "load": "runs.loading",
    "load_results": "benchmark.results",
    "with_variations": "populations.variations",
    "load_guesser": "quizbowl",
    **{
        f"{network}Policy": "networks.policies"
        for network in ("Fc2", "Moe", "DualFc2", "DualMoe", "Plain", "PlainFeatures")
    },
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazily(__name__, __name__, _MODULES)
