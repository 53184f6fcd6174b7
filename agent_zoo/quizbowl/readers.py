"""Read questions and buzzes from the published formats and from plain tables."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent_zoo.quizbowl.markup import answer_name, plain, spoken
from agent_zoo.quizbowl.rows import MISSING, Columns, Row, read_rows
from opponent_envs.quizbowl import MAX_WORDS

# Names are tried in order, and the first that the row has is used, even if it is empty.
# But an empty `_sanitized` column gives way to the original.
_TEXT = ("text", "question_sanitized", "question_text", "question")
_ANSWER = ("wikipedia_page", "answer_sanitized", "answer", "page")
_QUESTION_IDS = ("id", "qanta_id", "question_id", "proto_id")
_BUZZED_QUESTION = ("question_id", "question", "qid")
_PLAYER = ("user_id", "user", "player")
_POSITION = ("buzz_position", "position")
_PROTOBOWL_TIMES = ("time_elapsed", "time_remaining", "answer_duration")

_KAGGLE_COLUMNS = {"id", "question", "user", "position", "answer", "", "unnamed_0"}
# What stands for nothing in a cell that holds no name: an id, a number or a question's text.
_BLANKS = {marker.casefold() for marker in MISSING} | {"none", "nat", "undefined", "-", "."}
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?:?")
_SUMMARY = re.compile(r"(?i)(?:\S+ )?(?:sub-?)?totals?:?|(?:sum|count|mean|average):?")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")
_ACCOUNTING_NEGATIVE = re.compile(r"^\((\d[\d.,]*)\)$|^(\d[\d.,]*)-$")
_EXPONENT = re.compile(r"[+-]?\d(?:\.\d+)?[eE][+-]?\d+")
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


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


def _read[Record](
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
    ids = tuple(filter(None, (_identifier(row.get(name)) for name in _QUESTION_IDS)))
    text = _value(spoken(plain(_first(row, _TEXT)[1].replace("|||", " "))))
    if any(map(_SUMMARY.fullmatch, (text,) if _has_letters(text) else ids)):
        raise _UnusableRowError("a row of totals")
    answer = _answer(row)
    if not text or not answer:
        raise _UnusableRowError("no answer" if text else "no text")
    if text.count(" ") >= MAX_WORDS:
        raise _UnusableRowError(f"longer than {MAX_WORDS:,} words")
    return Question(ids, text, answer, _identifier(row.get("dup_group")))


def _answer(row: Row) -> str:
    column, line = _first(row, ("page", *_ANSWER) if _value(row.get("qanta_id")) else _ANSWER)
    if column.endswith("page") and line == "None":  # Python's word for a question with no page.
        return ""
    from_packet = "answer_sanitized" in row or {"question", "subcategory"} <= row.keys()
    return answer_name(plain(line), from_packet)


def _buzz(row: Row) -> Buzz:
    if isinstance(row.get("object"), dict):
        return _protobowl_buzz(row["object"])
    from_kaggle = "answer" in row and row.keys() <= _KAGGLE_COLUMNS
    if _holds_totals(row, from_kaggle):
        raise _UnusableRowError("a row of totals")
    question = _identifier(_required(row, _BUZZED_QUESTION, "no question id"))
    player = _player(row)
    position = _whole_number(_required(row, _POSITION, "no position"), "position")
    if from_kaggle:  # It signs the position instead.
        position, correct = abs(position), position > 0
    else:
        correct = _truth(
            _required(row, ("correct",), "nothing in a column named correct"), "correct"
        )
    if not 1 <= position <= MAX_WORDS:
        raise _UnusableRowError(f"position is not between 1 and {MAX_WORDS:,}")
    if _truth(_value(row.get("bounceback")) or "0", "bounceback"):
        raise _UnusableRowError("second chance after a rival's miss")
    words = _value(row.get("n_words")) or _value(row.get("n_words_est")) or "0"
    if not 0 <= (length := _whole_number(words, "n_words")) <= MAX_WORDS:
        raise _UnusableRowError(f"n_words is not between 1 and {MAX_WORDS:,}")
    return Buzz(question=question, player=player, position=position, correct=correct, length=length)


def _holds_totals(row: Row, from_kaggle: bool) -> bool:
    labels = (_scalar(row[name]) for name in ("", "id", *_BUZZED_QUESTION) if name in row)
    if any(map(_SUMMARY.fullmatch, labels)) or _TOTAL.fullmatch(_first(row, _PLAYER)[1]):
        return True
    # Kaggle numbers each buzz. A row with neither a number nor a guess sums up the others.
    if from_kaggle and "id" in row and not any(map(str.isdigit, _scalar(row["id"]))):
        guess = _value(row["answer"])
        return not _has_letters(guess) or bool(_TOTAL.fullmatch(guess))
    return False


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _protobowl_buzz(event: Row) -> Buzz:
    if event.get("ruling") == "prompt":
        raise _UnusableRowError("prompted, not ruled on")
    length = len(spoken(plain(_required(event, ("question_text",), "no text"))).split())
    try:
        # Despite its name, time_remaining is the question's whole time, answering included.
        elapsed, whole, answering = (float(_value(event.get(name))) for name in _PROTOBOWL_TIMES)
        share = elapsed / (whole - answering)
    except (ValueError, ArithmeticError) as error:
        raise _UnusableRowError("no valid timing") from error
    if not 0 <= share < math.inf:
        raise _UnusableRowError("no valid timing")
    if not 1 <= length <= MAX_WORDS:
        raise _UnusableRowError(f"longer than {MAX_WORDS:,} words" if length else "no text")
    return Buzz(
        question=_identifier(_required(event, ("qid",), "no question id")),
        player=_player(event),
        position=max(1, round(min(share, 1) * length)),
        correct=_truth(event.get("ruling"), "ruling"),
        length=length,
    )


def _scalar(value: Any) -> str:
    """Return a cell as text, which is empty for JSON's null and NaN."""
    if isinstance(value, dict):  # a Mongo wrapper such as {"$oid": ...}, or a user with an id
        if value.get("$numberDouble") == "NaN":
            return ""
        return _scalar(next((value[k] for k in value if k == "id" or k.startswith("$")), None))
    known = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return str(value).strip() if known else ""


def _value(cell: Any) -> str:
    """Read a cell that holds no name, where "NA" or "None" can only mean that it is blank."""
    text = _scalar(cell)
    return "" if text.casefold() in _BLANKS else text


def _first(row: Row, names: tuple[str, ...]) -> tuple[str, str]:
    """Return the first of these columns that the row has, and its cell."""
    for name in names:
        if name in row and ((cell := _scalar(row[name])) or not name.endswith("_sanitized")):
            return name, cell
    return "", ""


def _required(row: Row, names: tuple[str, ...], reason: str) -> str:
    if not (value := _value(_first(row, names)[1])):
        raise _UnusableRowError(reason)
    return value


def _player(row: Row) -> str:
    if not (name := _first(row, _PLAYER)[1]):
        raise _UnusableRowError("no player")
    return _unpadded(name)


def _identifier(value: Any) -> str:
    return _unpadded(_value(value))


def _unpadded(text: str) -> str:
    """Read 7.0 as 7: a column of ids with a blank in it is often saved as decimals."""
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(text)) else text


def _whole_number(text: str, name: str) -> int:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = _ACCOUNTING_NEGATIVE.sub(r"-\1\2", text)
    if _EXPONENT.fullmatch(text):
        text = str(float(text))
    if not (number := _WHOLE_NUMBER.fullmatch(text)):
        raise _UnusableRowError(f"{name} is not a whole number")
    return int(number[1])


def _truth(value: Any, name: str) -> bool:
    text = _identifier(value).casefold()
    if _EXPONENT.fullmatch(text):
        text = str(_whole_number(text, name))
    if (truth := _TRUTH.get(text)) is None:
        raise _UnusableRowError(f"{name} is not 1, 0, true, false, yes or no")
    return truth
