"""The settings that learners share. They are checked before any training, and shown by `help`."""

import inspect
import textwrap
from typing import Any

from pydantic import Field

from agent_zoo.common.schedules import Decay
from opponent_envs.toolkit import Options, signature_of


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a setting with its default, its meaning and pydantic's limits, such as `ge=1`."""
    return Field(default, description=meaning, **limits)


class Averaging(Options):
    averaging: float | None = setting(
        None,
        "it plays with the mean of its weights over about this share of its latest updates. By "
        "default 0.1 under a `Decay`, and 0 under any other learning rate.",
        ge=0,
        le=1,
    )


class Settings(Averaging):
    """The settings of every `Learner`. A subclass adds its own as pydantic fields."""

    n_steps: int = setting(32, "steps of each game between updates.", ge=1, le=1_000_000)
    gamma: float = setting(0.99, "the discount.", ge=0, le=1)
    max_grad_norm: float = setting(10, "the gradient is clipped to this norm.", gt=0)


class Novelty(Options):
    novelty: float | None = setting(
        None,
        "the weight of a bonus, in training, for seldom visited cells of the coordinates. By "
        "default 0.06, or 0 if there are no coordinates.",
        ge=0,
    )


class Exploration(Options):
    exploration_initial_eps: float = setting(1.0, "epsilon at first.", ge=0, le=1)
    exploration_final_eps: float = setting(0.05, "epsilon at last.", ge=0, le=1)
    exploration_steps: int | None = setting(
        None, "epsilon falls over this many steps, however `learn` is called.", ge=1
    )
    exploration_fraction: float | None = setting(
        None, "or over this share of the budget, as in SB3. By default, over updates.", ge=0, le=1
    )


class _Rate(Options):
    learning_rate: float = Field(ge=0)


def checked_rate(rate: Any) -> Any:
    """Return a learning rate or its schedule, or say why it is neither."""
    if isinstance(rate, Decay):
        return rate
    first = _Rate.checked({"learning_rate": rate(1) if callable(rate) else rate}).learning_rate
    return rate if callable(rate) else first


def publish_settings(learner: Any) -> None:
    """Put a learner's settings in its signature and its docstring, in place of `**settings`."""
    fields = learner.settings_class.model_fields
    inherited = learner.__init__
    signature = signature_of(inherited)
    if "settings" not in signature.parameters and not hasattr(inherited, "__signature__"):
        return  # It has a constructor of its own.
    old = getattr(inherited, "setting_names", ())
    kept = [
        each
        for name, each in signature.parameters.items()
        if name not in ("settings", *old) and not name.startswith("_")
    ]
    named = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation
        )
        for name, field in fields.items()
    ]

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        inherited(self, *arguments, **keywords)

    shown = signature.replace(parameters=[*kept, *named])
    vars(__init__).update(__signature__=shown, setting_names=tuple(fields))
    lines = (f":param {name}: {field.description or ''}" for name, field in fields.items())
    wrapped = (textwrap.fill(line, 92, subsequent_indent="    ") for line in lines)
    shared = inspect.cleandoc(inherited.__doc__ or "").partition(f"\n:param {''.join(old[:1])}:")[0]
    __init__.__doc__ = "\n".join([shared, *wrapped])
    __init__.__module__ = learner.__module__
    __init__.__qualname__ = f"{learner.__qualname__}.__init__"
    learner.__init__ = __init__
