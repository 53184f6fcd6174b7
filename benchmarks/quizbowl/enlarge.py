"""Write a corpus ten times as large, to time `agent-zoo quizbowl prepare` on.

Each copy has its long words enciphered with its own key, so that it is new material.
Usage: python -m benchmarks.quizbowl.enlarge QUESTIONS OUT.jsonl [ANSWER_SETS]
"""

import json
import re
import string
import sys
from collections import Counter
from pathlib import Path

from agent_zoo.quizbowl.readers import read_questions
from agent_zoo.quizbowl.selection import drop_rare_answers

COPIES = 10


def enciphered(text: str, shift: int) -> str:
    letters = string.ascii_lowercase
    key = str.maketrans(letters, letters[shift:] + letters[:shift])
    return re.sub(r"\w{4,}", lambda word: word[0].translate(key), text)


def main(source: str, out: str, answer_sets: str = "3") -> None:
    questions = drop_rare_answers(list(read_questions(Path(source), Counter())), 8, Counter())
    with Path(out).open("x", encoding="utf-8") as file:
        for copy in range(COPIES):
            for question in questions:
                answer = f"{question.answer} {copy % int(answer_sets)}"
                row = {"text": enciphered(question.text, copy), "answer": answer}
                print(json.dumps(row), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
