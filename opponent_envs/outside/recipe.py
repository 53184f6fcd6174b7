"""What a user registers, and which of their function's parameters become options."""

import contextlib
import inspect
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ForwardRef, Literal

from pydantic import BeforeValidator, JsonValue, PydanticUserError, TypeAdapter

from opponent_envs.core.signatures import signature_of
from opponent_envs.outside.reading import Agent

Outcome = Callable[[Any, Mapping[Agent, float]], float]


@dataclass(frozen=True)
class Recipe:
    """The arguments of `register_pettingzoo`."""

    env_id: str
    make_env: Callable[..., Any]
    left: tuple[Agent, ...]
    opponents: Mapping[str, Any]
    mixtures: Mapping[str, Mapping[str, float]]
    default_opponent: str
    outcome: Outcome | None
    enemy_features: Sequence[Sequence[int]]
    team_reward: Literal["mean", "sum"]
    env_options: Mapping[str, Any]  # The defaults of those that were named at registration.

    def parameters(self) -> dict[str, inspect.Parameter]:
        """Return the parameters that `make_env` takes by name."""
        try:
            signature = inspect.signature(self.make_env, eval_str=True)
        except NameError:  # An annotation that only a type checker can resolve.
            signature = signature_of(self.make_env)
        return {
            name: each
            for name, each in signature.parameters.items()
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }

    def takes(self, name: str) -> bool:
        """Tell whether `make_env` can be given this keyword."""
        parameters = signature_of(self.make_env).parameters
        return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    def option_fields(self, reserved: Collection[str]) -> dict[str, Any]:
        """Return the type and default of each option that is passed on to `make_env`."""
        parameters = self.parameters()
        for name, value in self.env_options.items():
            if not self.takes(name):
                raise ValueError(f"unknown option {name!r}: make_env has no such parameter")
            if name in reserved or not _is_json(value):
                raise ValueError(
                    f"{name} cannot be an option, as its name is taken or JSON cannot hold its "
                    f"value: fix it with functools.partial(make_env, {name}=...)"
                )
        defaults = {name: each.default for name, each in parameters.items()} | {**self.env_options}
        return {
            name: (_type_of(parameters.get(name), default), default)
            for name, default in defaults.items()
            if name not in reserved and not name.startswith("_") and _is_json(default)
        }


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except TypeError, ValueError:
        return False
    return True


def _type_of(parameter: inspect.Parameter | None, default: Any) -> Any:
    stated = parameter.annotation if parameter else inspect.Parameter.empty
    if stated not in (inspect.Parameter.empty, Any) and not isinstance(stated, str | ForwardRef):
        with contextlib.suppress(PydanticUserError, ValueError):
            adapter: TypeAdapter = TypeAdapter(stated)
            adapter.json_schema()
            adapter.validate_python(default)
            return stated
    return Annotated[JsonValue, BeforeValidator(_number)] if default is None else type(default)


def _number(value: Any) -> Any:
    """Read a number that the command line hands over as text, for an option of unknown type."""
    with contextlib.suppress(TypeError, ValueError):
        if type(number := json.loads(value)) in (int, float):
            return number
    return value
