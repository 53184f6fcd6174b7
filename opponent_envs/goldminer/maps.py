"""Reads and checks the user's maps."""

import json
import os
import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from opponent_envs.goldminer.board import SWAMP

MAX_SIDE, MAX_GOLD, MAX_FILE_BYTES = 128, 30_000, 2**20
MAX_CELLS = 2_000_000  # In all maps together.
_FORMAT = "a map is a list of rows, each a list of numbers, such as [[0, -1], [500, -3]]"

Matrix = tuple[tuple[int, ...], ...]


def read_maps(source: Any) -> tuple[Matrix, ...]:
    """Take a JSON file, a folder of them, a matrix, or a list of files and matrices."""
    if _is_path(source) and Path(source).expanduser().is_dir():
        files = Path(source).expanduser().iterdir()
        sources = sorted(path for path in files if path.is_file() and path.name[0] != ".")
    elif _is_list(source) and all(_is_path(each) or _is_matrix(each) for each in source):
        sources = list(source)
    else:
        sources = [source]
    if not sources:
        raise ValueError("there is no map in it")
    maps: list[Matrix] = []
    for number, each in enumerate(sources, 1):
        try:
            maps.append(_checked(_load(Path(each).expanduser()) if _is_path(each) else each))
            if _size(maps[-1]) != _size(maps[0]):
                raise ValueError(f"it is {_size(maps[-1])}, but the first map is {_size(maps[0])}")
        except (OSError, ValueError, RecursionError) as error:
            raise ValueError(f"{each if _is_path(each) else f'map {number}'}: {error}") from None
        if len(sources) * len(maps[0]) * len(maps[0][0]) > MAX_CELLS:
            raise ValueError(f"{len(sources):,} maps of {_size(maps[0])} pass {MAX_CELLS:,} cells")
    return tuple(maps)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _is_matrix(value: Any) -> bool:
    return _is_list(value) and len(value) > 0 and all(map(_is_list, value))


def _size(matrix: Matrix) -> str:
    return f"{len(matrix[0])} x {len(matrix)}"


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"a map file holds at most {MAX_FILE_BYTES:,} bytes")
    try:
        return json.loads(content)
    except ValueError as error:
        raise ValueError(f"not JSON ({error}); {_FORMAT}") from None


def _checked(rows: Any) -> Matrix:
    if not _is_matrix(rows):
        raise ValueError(_FORMAT)
    if not (len(rows) <= MAX_SIDE and 1 <= len(rows[0]) <= MAX_SIDE):
        raise ValueError(f"it is {_size(rows)}, but each side must be 1 to {MAX_SIDE} cells")
    for y, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {y} has {len(row)} cells, but row 1 has {len(rows[0])}")
    matrix = tuple(
        tuple(_code(value, x, y) for x, value in enumerate(row, 1)) for y, row in enumerate(rows, 1)
    )
    if max(map(max, matrix)) <= 0:
        raise ValueError("it has no gold: give at least one cell an amount above 0")
    return matrix


def _code(value: Any, x: int, y: int) -> int:
    try:
        code = int(value)  # Converters from spreadsheets write numbers as text or as 50.0.
        whole = isinstance(value, str) or code == value
        if whole and SWAMP <= code <= MAX_GOLD and not isinstance(value, bool):
            return code
    except TypeError, ValueError, OverflowError:
        pass
    raise ValueError(
        f"row {y}, column {x} holds {reprlib.repr(value)}; a cell is 0 (land), -1 (forest), "
        f"-2 (trap), -3 (swamp) or a whole amount of gold up to {MAX_GOLD:,}"
    )
