"""The names by which a registered game is known on the command line."""

from agent_zoo.registry.plugins import HINT, load_plugins
from opponent_envs.toolkit import REGISTRY

_ABBREVIATIONS = {"opponent_envs/RockPaperScissors": "rps"}


def short_name(env_id: str) -> str:
    """Return a game's name on the command line: "soccer" for "opponent_envs/Soccer-v0"."""
    name = _ABBREVIATIONS.get(env_id.rpartition("-v")[0]) or env_id.rpartition("/")[2]
    stem, _, version = name.rpartition("-v")
    return (stem if stem and version.isdigit() else name).lower()


def own_version(name: str | None, env_id: str | None) -> str | None:
    """A name without a version means the one that an agent trained on, and not the latest."""
    return env_id if env_id and name == short_name(env_id) else name


def game_id(name: str) -> str:
    """Return the id of the game with this id or short name. Ours keep their short names."""
    load_plugins()
    if name in REGISTRY:
        return name
    spellings = {i: (i.lower(), i.rpartition("/")[2].lower(), short_name(i)) for i in REGISTRY}
    found = [env_id for env_id, known in spellings.items() if name.lower() in known]
    if not found:
        known = ", ".join(dict.fromkeys(map(short_name, REGISTRY)))
        raise ValueError(f"unknown game {name!r}; the games are {known}. {HINT}")
    if ours := [env_id for env_id in found if env_id.startswith("opponent_envs/")]:
        return ours[-1]
    if len(found) > 1:
        raise ValueError(f"{name} could be {' or '.join(found)}: give the whole id")
    return found[0]
