"""Invented questions: each answer has its own made-up clue words among shared filler."""

import json

import numpy as np

ANSWERS = ["Zorb_Valley", "Quill (river)", "Mélusar", "Tin Owl", "Oskarn", "Port Vesh"]


def questions(per_answer=20, seed=0):
    rng = np.random.default_rng(seed)
    words = np.random.default_rng(0).choice(list("abcdefghiklmnoprstuvw"), (len(ANSWERS) + 5, 8, 7))
    words = np.array([["".join(word) for word in group] for group in words])
    filler, rows = words[len(ANSWERS) :].ravel(), []
    for clues, answer in zip(words, ANSWERS):
        for _ in range(per_answer):
            text = [*rng.choice(filler, rng.integers(8, 14)), *rng.choice(clues, 3, replace=False)]
            rows.append({"id": f"q{len(rows)}", "text": " ".join(text), "answer": answer})
    return rows


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
