"""Reads the parts of a command line that depend on the game."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_OUTSIDE_BRACKETS = r"(?![^(]*\))"


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return {"none": None, "true": True, "false": False}.get(text.lower(), text)


def game_options(words: list[str]) -> dict[str, Any]:
    """Read `--name value`, `--name=value` and a bare `--name`, which means true."""
    options: dict[str, Any] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            flag, equals, word = word[2:].partition("=")
            name = flag.replace("-", "_")
            options[name] = True
            if not equals:
                continue
        if name is None:
            raise ValueError(f"unexpected {word!r}: a game's options look like --width 9")
        value = _value(word)
        # Numbers stay text for the game to convert: a folder may be called 2024.
        options[name], name = word if type(value) in (int, float) else value, None
    return options


def assignments(pairs: Iterable[str] | None, prefix: str = "") -> dict[str, Any]:
    values = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"expected NAME=VALUE, not {pair!r}")
        values[prefix + name.replace("-", "_")] = _value(text)
    return values


def _alternatives(text: str) -> list[str]:
    """Split at the commas that lie outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r'(?s)"(?:\\.|[^"\\])*"|.', text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def grid_from(lines: Iterable[str] | None) -> dict[str, list[Any]]:
    """Read each `NAME=A,B,C`. Values are written as for --set, opponents as for --opponent."""
    grid: dict[str, list[Any]] = {}
    for line in lines or ():
        name, _, listed = line.partition("=")
        name, texts = name.replace("-", "_"), _alternatives(listed)
        if not (name and all(texts)):
            raise ValueError(f"a grid looks like gamma=0.9,0.99, not {line!r}")
        if name in grid:
            raise ValueError(f"--grid gives {name} twice: join its values with commas")
        grid[name] = [_value(text) for text in texts]
        if name == "opponent":
            grid[name] = [v if isinstance(v, dict) else opponent_from(str(v)) for v in grid[name]]
    return grid


def opponent_from(text: str) -> str | dict[str, float]:
    """Read a script's name, zoo:GAME/AGENT, a run folder, or a mixture `a=1,b=3` of these."""

    from agent_zoo.runs.config import SELF, game_classes
    from agent_zoo.runs.sources import shipped_agents

    scripts = {name for game in game_classes().values() for name in game.listed_opponents()}
    shipped = shipped_agents()

    def player(name: str) -> str:
        if name in shipped and not Path(name).exists():
            return f"zoo:{name}"
        is_path = name not in (*scripts, SELF) and Path(name).exists()
        return f"zoo:{Path(name).resolve()}" if is_path else name

    if not re.search(f"={_OUTSIDE_BRACKETS}", text) or Path(text.removeprefix("zoo:")).exists():
        return player(text)
    parts = [part.rpartition("=") for part in re.split(f",{_OUTSIDE_BRACKETS}", text)]
    try:
        return {player(name.strip()): float(weight) for name, _, weight in parts}
    except ValueError:
        raise ValueError(f"a mixture looks like offensive=1,defensive=3, not {text!r}") from None
