"""Read questions and buzzes from the published formats and from plain tables."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from agent_zoo.quizbowl.rows import Columns, Row, read_rows
from opponent_envs.quizbowl.corpus import MAX_WORDS

# Names are tried in order, and the first that the row has is used, even if it is empty.
_TEXT = ("text", "question_sanitized", "question_text", "question")
_ANSWER = ("wikipedia_page", "answer_sanitized", "answer", "page")
_QUESTION_IDS = ("id", "qanta_id", "question_id", "proto_id")
_BUZZED_QUESTION = ("question_id", "question", "qid")
_PLAYER = ("user_id", "user", "player")
_POSITION = ("buzz_position", "position")

_MARKUP = re.compile(r"</?(?:b|i|u|em|strong)>", re.IGNORECASE)
_KAGGLE_COLUMNS = {"id", "question", "user", "position", "answer", ""}
# Notes to the moderator. Other brackets, as in "Mercury (planet)", are part of the name,
_NOTES = re.compile(r"\s[\[(](?:or|also|accept|prompt|reject|do not)\b.*", re.IGNORECASE)
# but for those in a packet's answer line that are square, angled or four words long.
_PACKET_NOTES = re.compile(rf"{_NOTES.pattern}|\s(?:[\[<]|\((?:[^\s)]+ ){{3}}).*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

Record = TypeVar("Record")


class Question(NamedTuple):
    ids: tuple[str, ...]  # every id by which a buzz may name it
    text: str
    answer: str
    copy_group: str  # shared by known copies of one question; may be empty


class Buzz(NamedTuple):
    question: str
    player: str
    position: int  # words heard
    correct: bool
    length: int  # the question's words, or 0 if the file does not say


class _UnusableRowError(Exception):
    """Carries the reason under which the row is counted."""


def read_questions(path: Path, skipped: Counter[str]) -> Iterator[Question]:
    """Yield a file's questions, and count its other rows by reason in `skipped`."""
    return _read(path, (_TEXT, _ANSWER), _question, skipped, "question")


def read_buzzes(path: Path, skipped: Counter[str]) -> Iterator[Buzz]:
    """Yield a file's buzzes, and count its other rows by reason in `skipped`."""
    columns = (_BUZZED_QUESTION, _PLAYER, _POSITION, ("correct", "answer"))
    return _read(path, columns, _buzz, skipped, "buzz")


def describe_skipped(skipped: Counter[str]) -> str:
    """List the reasons in one line, commonest first."""
    return "; ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common()) or "no rows"


def _read(
    path: Path, columns: Columns, parse: Callable[[Row], Record], skipped: Counter[str], noun: str
) -> Iterator[Record]:
    reasons: Counter[str] = Counter()
    found = False
    for row in read_rows(path, columns, reasons):
        try:
            yield parse(row)
            found = True
        except _UnusableRowError as reason:
            reasons[str(reason)] += 1
    if not found:
        raise ValueError(f"{path} holds no usable {noun} ({describe_skipped(reasons)})")
    skipped.update(reasons)


def _question(row: Row) -> Question:
    text = _plain(_required(row, _TEXT, "no text").replace("|||", " "))
    names = ("page", *_ANSWER) if "qanta_id" in row else _ANSWER
    from_packet = "answer_sanitized" in row or {"question", "subcategory"} <= row.keys()
    notes = _PACKET_NOTES if from_packet else _NOTES
    answer = notes.sub("", _plain(_required(row, names, "no answer"))).strip()
    if not text or not answer:
        raise _UnusableRowError("no answer" if text else "no text")
    if text.count(" ") >= MAX_WORDS:
        raise _UnusableRowError(f"longer than {MAX_WORDS:,} words")
    ids = tuple(filter(None, (_identifier(row.get(name)) for name in _QUESTION_IDS)))
    return Question(ids, text, answer, _identifier(row.get("dup_group")))


def _buzz(row: Row) -> Buzz:
    if isinstance(row.get("object"), dict):
        return _protobowl_buzz(row["object"])
    question = _identifier(_required(row, _BUZZED_QUESTION, "no question id"))
    player = _identifier(_required(row, _PLAYER, "no player"))
    position = _whole_number(_required(row, _POSITION, "no position"), "position")
    if "answer" in row and row.keys() <= _KAGGLE_COLUMNS:  # It signs the position instead.
        position, correct = abs(position), position > 0
    else:
        correct = _truth(
            _required(row, ("correct",), "nothing in a column named correct"), "correct"
        )
    if not 1 <= position <= MAX_WORDS:
        raise _UnusableRowError(f"position is not between 1 and {MAX_WORDS:,}")
    if _truth(_scalar(row.get("bounceback")) or "0", "bounceback"):
        raise _UnusableRowError("second chance after a rival's miss")
    length = _whole_number(_scalar(row.get("n_words")) or _scalar(row.get("n_words_est")) or "0",
                           "n_words")  # fmt: skip
    if not 0 <= length <= MAX_WORDS:
        raise _UnusableRowError(f"n_words is not between 1 and {MAX_WORDS:,}")
    return Buzz(question, player, position, correct, length)


def _protobowl_buzz(event: Row) -> Buzz:
    if event.get("ruling") == "prompt":
        raise _UnusableRowError("prompted, not ruled on")
    length = len(_required(event, ("question_text",), "no text").split())
    try:
        # Despite its name, time_remaining is the question's whole time, answering included.
        share = event["time_elapsed"] / (event["time_remaining"] - event["answer_duration"])
    except (KeyError, TypeError, ArithmeticError) as error:
        raise _UnusableRowError("no valid timing") from error
    if not share >= 0:
        raise _UnusableRowError("no valid timing")
    if length > MAX_WORDS:
        raise _UnusableRowError(f"longer than {MAX_WORDS:,} words")
    return Buzz(
        question=_required(event, ("qid",), "no question id"),
        player=_required(event, ("user",), "no player"),
        position=max(1, round(min(share, 1) * length)),
        correct=_truth(event.get("ruling"), "ruling"),
        length=length,
    )


def _scalar(value: Any) -> str:
    if isinstance(value, dict):  # a Mongo wrapper such as {"$oid": ...}, or a user with an id
        value = next((value[key] for key in value if key == "id" or key.startswith("$")), None)
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _required(row: Row, names: tuple[str, ...], reason: str) -> str:
    for name in names:
        if name in row:
            if value := _scalar(row[name]):
                return value
            break
    raise _UnusableRowError(reason)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _MARKUP.sub("", text)).split())


def _identifier(value: Any) -> str:
    text = _scalar(value)
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def _whole_number(text: str, name: str) -> int:
    if not (number := _WHOLE_NUMBER.fullmatch(text.replace("\u2212", "-"))):
        raise _UnusableRowError(f"{name} is not a whole number")
    return int(number[1])


def _truth(value: Any, name: str) -> bool:
    if (truth := _TRUTH.get(_identifier(value).casefold())) is None:
        raise _UnusableRowError(f"{name} is not 1, 0, true, false, yes or no")
    return truth
