"""The 43 bots of the RoShamBo competitions, which are called through OpenSpiel."""

import ctypes
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from opponent_envs.core.policies import Guest, MissingExtraError, Policy
from opponent_envs.core.turn import Turn

PREFIX = "roshambo"
THROWS = 1000  # The bots are written for matches of this length.
_GENERATOR_BYTES = 128  # That of the C library's default generator.
_LOCK = threading.Lock()  # The process has one generator.


@cache
def _pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise MissingExtraError(
            'the RoShamBo bots come with OpenSpiel: pip install "opponent-envs[openspiel]"'
        ) from None
    return pyspiel


@cache
def _stage() -> Any:
    spec = f"repeated_game(stage_game=matrix_rps(),num_repetitions={THROWS},recall=1)"
    return _pyspiel().load_game(spec)


@cache
def _libc() -> Any:
    libc = ctypes.PyDLL(None)
    libc.initstate.argtypes = ctypes.c_uint, ctypes.c_void_p, ctypes.c_size_t
    libc.setstate.argtypes = (ctypes.c_void_p,)
    libc.initstate.restype = libc.setstate.restype = ctypes.c_void_p
    return libc


@dataclass(frozen=True)
class Bot(Guest):
    """One of the bots, as `opponent=` names it."""

    name: str

    def policy(self) -> Policy:
        return _BotPolicy(self.name.removeprefix(f"{PREFIX}:"))


@cache
def bots() -> dict[str, Bot]:
    """Return them by name, in OpenSpiel's order."""
    names = (f"{PREFIX}:{name}" for name in sorted(_pyspiel().roshambo_bot_names()))
    return {name: Bot(name) for name in names}


class _Episode:
    """A bot in one game. The bots draw from the C library, so each gets a generator of its own."""

    def __init__(self, name: str, seed: int, rival_moves: tuple[int, ...] = ()) -> None:
        self._name, self._seed = name, seed
        self._generator = ctypes.create_string_buffer(_GENERATOR_BYTES)
        self.address, self._state = ctypes.addressof(self._generator), _stage().new_initial_state()
        with _LOCK:
            former = _libc().initstate(seed, self.address, _GENERATOR_BYTES)
            try:
                self._bot = _pyspiel().make_roshambo_bot(0, name, THROWS)
                self.move: int = self._bot.step(self._state)
                for move in rival_moves:
                    self.answer(move)
            finally:
                _libc().setstate(former)

    def answer(self, rival_move: int) -> int:
        """Return its next move. Its generator must be the present one."""
        self._state.apply_actions([self.move, rival_move])
        self.move = self._bot.step(self._state)
        return self.move

    def __reduce__(self) -> tuple[Any, ...]:
        """A bot cannot be copied, but it can be led through the same throws."""
        return _Episode, (self._name, self._seed, tuple(self._state.history()[1::2]))


class _BotPolicy:
    def __init__(self, name: str) -> None:
        self._name = name
        self._episodes: dict[int, _Episode] = {}

    def __call__(self, turn: Turn, rows: np.ndarray) -> list[int]:
        games, episodes, setstate = rows.nonzero()[0], self._episodes, _libc().setstate
        starts = (turn.game_start | turn.match_start)[games].tolist()
        rival_moves = turn.observations[games, 3:6].argmax(1).tolist()
        playing, moves = games.tolist(), []
        if any(starts):
            episodes = self._episodes = {n: episodes[n] for n in playing if n in episodes}
            for game in games[starts].tolist():
                episodes[game] = _Episode(self._name, int(turn.uniforms[game] * 2**32))
        with _LOCK:
            former = setstate(episodes[playing[0]].address)
            try:
                for game, is_start, rival_move in zip(playing, starts, rival_moves):
                    episode = episodes[game]
                    setstate(episode.address)
                    moves.append(episode.move if is_start else episode.answer(rival_move))
            finally:
                setstate(former)
        return moves
