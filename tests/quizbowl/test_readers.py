import csv
import gzip
import io
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_zoo.quizbowl.readers import Buzz, Question, read_buzzes, read_questions

TEXT = 'This "owl", made of tin; it hoots. Name it.'


def read(reader, path, content):
    data = content if isinstance(content, bytes) else content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    skipped = Counter()
    return list(reader(path, skipped)), skipped


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


QANTA = [
    {
        "text": TEXT,
        "answer": "the owl [or bird]",
        "page": "Tin_Owl",
        "qanta_id": 7,
        "proto_id": "p",
    },
    {"text": TEXT, "answer": "never mapped", "page": None, "qanta_id": 8, "proto_id": None},
]


@pytest.mark.parametrize("document", [QANTA, {"version": "1", "questions": QANTA}])
@pytest.mark.parametrize(("name", "indent"), [("q.json", None), ("q.json.gz", 2)])
def test_qanta(tmp_path, document, name, indent):
    found = read(read_questions, tmp_path / name, json.dumps(document, indent=indent))
    assert found == ([Question(("7", "p"), TEXT, "Tin_Owl", "")], {"no answer": 1})


def test_qbreader_backup(tmp_path):
    row = {
        "_id": {"$oid": "a1"},
        "number": {"$numberInt": "3"},
        "question": "<b>marked up</b>",
        "question_sanitized": TEXT,
        "answer": "<u>Tin</u> Owl",
        "answer_sanitized": "Tin Owl [accept Metal Owl] <Ed. X>",
    }
    content = f'{json.dumps(row)}\n{{"cut off\n\n{json.dumps(row)}\n'
    found = read(read_questions, tmp_path / "tossups.json", content)
    assert found == ([Question(("a1",), TEXT, "Tin Owl", "")] * 2, {"not a JSON object": 1})


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("Quill (river)", "Quill (river)"),
        ("Quill_(river_in_the_far_north)", "Quill_(river_in_the_far_north)"),
        ("<b><u>Quill</u></b> (or Quil)", "Quill"),
        ("Quill (the other river is unnamed)", "Quill"),
    ],
)
def test_packet_answer_lines_lose_only_their_notes(tmp_path, line, answer):
    content = json.dumps({"tossups": [{"question": TEXT, "answer": line, "subcategory": ""}]})
    assert read(read_questions, tmp_path / "packet.json", content)[0][0].answer == answer


@pytest.mark.parametrize("name", ["Benzo[a]pyrene", "Quill (the river in the far north)"])
def test_a_plain_table_keeps_its_answers_whole(tmp_path, name):
    content = table([["text", "answer", "page"], [TEXT, f"{name} [accept Q]", 12]])
    assert read(read_questions, tmp_path / "questions.csv", content)[0][0].answer == name


def test_only_kaggles_columns_make_a_positive_position_right(tmp_path):
    content = table([["question", "user", "position", "answer", "is_correct"], [1, 2, 30, "x", 0]])
    with pytest.raises(ValueError, match="column named correct"):
        read(read_buzzes, tmp_path / "buzzes.csv", content)


def test_hes_files(tmp_path):
    header = ["Question ID", "Fold", "Category", "Original Answer", "Wikipedia Page", "Text"]
    content = table([header, [4, "dev", "Myth", "owl", "Tin Owl", "It hoots.|||Name it."]])
    found = read(read_questions, tmp_path / "questions.csv", content)
    assert found == ([Question(("4",), "It hoots. Name it.", "Tin Owl", "")], {})
    content = "Question ID,User ID,Buzz Position,Correct,Guess\n4,u,3,1,owl\n4,v,2,0,\n"
    found = read(read_buzzes, tmp_path / "buzzes.csv", content)
    assert found == ([Buzz("4", "u", 3, True, 0), Buzz("4", "v", 2, False, 0)], {})


def test_kaggle_signs_its_positions(tmp_path):
    content = "id,question,user,position,answer\n1,9,5,33.0,owl\n2,9,6,-12.0,hen\n"
    found = read(read_buzzes, tmp_path / "train.csv", content)
    assert found == ([Buzz("9", "5", 33, True, 0), Buzz("9", "6", 12, False, 0)], {})


def test_protobowl_log(tmp_path):
    def event(**changes):
        timing = {"time_elapsed": 3000, "time_remaining": 15000, "answer_duration": 5000}
        fields = {"user": {"name": "N", "id": "u"}, "qid": "p", "question_text": "w " * 20}
        return json.dumps({"action": "buzz", "object": fields | timing | changes})

    lines = [
        event(ruling=True),
        event(ruling=False, time_elapsed=14000),
        event(ruling="prompt"),
        event(ruling=True, time_remaining=5000),
        event(ruling=True)[:40],
    ]
    buzzes, skipped = read(read_buzzes, tmp_path / "protobowl.log.gz", "\n".join(lines))
    assert buzzes == [Buzz("p", "u", 6, True, 20), Buzz("p", "u", 20, False, 20)]
    assert skipped == {"prompted, not ruled on": 1, "no valid timing": 1, "not a JSON object": 1}


def test_skipped_buzzes_are_counted_by_reason(tmp_path):
    content = (
        "question,user,position,correct,n_words,bounceback\n"
        "a,1,5,TRUE,9,0\na,2,,1,9,0\na,3,5,1,9,1\na,4,5.5,1,9,0\na,5,0,1,9,0\na,6,5,1,9,0,x\n"
    )
    buzzes, skipped = read(read_buzzes, tmp_path / "b.csv", content)
    assert buzzes == [Buzz("a", "1", 5, True, 9)]
    assert skipped == {
        "no position": 1,
        "second chance after a rival's miss": 1,
        "position is not a whole number": 1,
        "position is not between 1 and 1,000": 1,
        "more cells than the header": 1,
    }


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Practice set"], []]]),
    header=st.sampled_from([["id", "text", "answer"], ["ID", " Text", "ANSWER "]]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_spreadsheet_habits_change_nothing(
    tmp_path_factory, delimiter, ending, quoting, above, header, mark
):
    rows = [*above, header, ["", "", ""], [1, TEXT.replace("; ", ";\r\n"), "Mélusar", ""], []]
    content = mark + table(rows, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    found = read(read_questions, tmp_path_factory.mktemp("csv") / "Q.CSV", content)
    assert found == ([Question(("1",), TEXT, "Mélusar", "")], {})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "text,answer\nx,Mélusar".encode("cp1252"), "not UTF-8"),
        ("q.csv", "clue,solution\nx,y", "no header .* text or"),
        ("q.csv", 'text,answer\na,b\n"open,c\nd,e\n', "quotes from line 3"),
        ("q.csv", "text,answer,Answer\na,b,c", "'answer' twice"),
        ("q.csv", "text,answer\n", "no usable question"),
        ("q.csv", "text,answer\n" + "w " * 1001 + ",a", "longer than 1,000 words: 1"),
        ("q.json", '{"questions": [{"text": "a"', "not valid JSON"),
        ("q.json", "[" * 100_000, "decoding a JSON array"),
        ("q.jsonl", "x" * 2**21, "line is longer"),
        ("q.jsonl", '{"clue": "a"}', "no text: 1"),
        ("q.xlsx", "PK", "must end in .csv"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(read_questions, tmp_path / name, content)


def test_truncated_gzip(tmp_path):
    path = tmp_path / "q.csv.gz"
    path.write_bytes(gzip.compress(b"text,answer\n" + b"a,b\n" * 99)[:-9])
    with pytest.raises(ValueError, match="not a whole gzip file"):
        list(read_questions(path, Counter()))


@pytest.mark.parametrize("blank", [None, float("nan"), "", "NA", "None", {"$numberDouble": "NaN"}])
def test_blank_ids_and_groups_in_json_join_nothing(tmp_path, blank):
    optional = dict.fromkeys(("id", "qanta_id", "proto_id", "dup_group"), blank)
    rows = [{"text": TEXT, "answer": "Owl", "page": 3, **optional}, {"text": blank, "answer": "X"}]
    found = read(read_questions, tmp_path / "q.json", json.dumps(rows))
    assert found == ([Question((), TEXT, "Owl", "")], {"no text": 1})


def test_a_json_answer_is_blank_only_if_it_is_no_string(tmp_path):
    answers = ["NA", "NaN", "None", "null", 0, None, float("nan")]
    rows = [{"text": TEXT, "answer": answer} for answer in answers]
    questions, skipped = read(read_questions, tmp_path / "q.json", json.dumps(rows))
    assert [question.answer for question in questions] == ["NA", "NaN", "None", "null", "0"]
    assert skipped == {"no answer": 2}


@pytest.mark.parametrize("blank", ["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", r"\N"])
def test_a_tables_answer_is_blank_unless_it_is_quoted(tmp_path, blank):
    content = (
        f'id,text,answer,dup_group\n{blank},"Two\nlines","{blank}",{blank}\n'
        f'2,"Not ""{blank}""",{blank},4\n{blank},{blank},{blank},{blank}\n'
        "3,a,Nan,None\n4,b,None,-\n5,c,Na,0\n"
    )
    questions, skipped = read(read_questions, tmp_path / "q.csv", content)
    assert questions == [
        Question((), "Two lines", blank, ""),
        Question(("3",), "a", "Nan", ""),
        Question(("4",), "b", "None", ""),
        Question(("5",), "c", "Na", "0"),
    ]
    assert skipped == {"no answer": 1}


def test_a_question_without_a_page_has_no_answer(tmp_path):
    content = "qanta_id,text,answer,page\n1,a,owl,None\n2,b,owl,NA\n3,c,owl,Tin_Owl\n"
    found = read(read_questions, tmp_path / "q.csv", content)
    assert found == ([Question(("3",), "c", "Tin_Owl", "")], {"no answer": 2})


def test_a_blank_sanitized_column_gives_way_to_the_original(tmp_path):
    row = {"question_sanitized": None, "question": "<b>a</b>"}
    row |= {"answer_sanitized": float("nan"), "answer": "<u>Owl</u> (the other is unnamed)"}
    found = read(read_questions, tmp_path / "q.jsonl", json.dumps(row))
    assert found == ([Question((), "a", "Owl", "")], {})


@pytest.mark.parametrize(("name", "blank"), [("b.csv", "NA"), ("b.json", float("nan"))])
def test_blanks_in_every_column_of_a_buzz(tmp_path, name, blank):
    whole = {"question": "a", "user": "Nan", "position": 5, "correct": 1, "bounceback": 0}
    whole |= {"n_words": 9, "n_words_est": 8}
    rows = [whole | {column: blank} for column in whole]
    content = json.dumps(rows) if name == "b.json" else table([whole, *map(dict.values, rows)])
    buzzes, skipped = read(read_buzzes, tmp_path / name, content)
    assert buzzes == [Buzz("a", "Nan", 5, True, length) for length in (9, 8, 9)]
    reasons = ["no question id", "no player", "no position", "nothing in a column named correct"]
    assert skipped == dict.fromkeys(reasons, 1)


def test_protobowl_counts_only_words_that_are_read_and_skips_blanks(tmp_path):
    event = {"time_elapsed": 1, "time_remaining": 3, "answer_duration": 1, "ruling": True}
    event |= {"user": {"id": "u"}, "qid": "p", "question_text": "a (*) b [pause] c d"}
    events = [event, *(event | {name: float("nan")} for name in event)]
    content = "\n".join(json.dumps({"object": each}) for each in events)
    buzzes, skipped = read(read_buzzes, tmp_path / "protobowl.log", content)
    assert buzzes == [Buzz("p", "u", 2, True, 4)] and skipped.total() == 7


@pytest.mark.parametrize(
    "totals",
    ["Total,18,11,21,", "Summe,18,11,21,2", ",18,11,21,", ",18,11,21,TOTAL", "3,9 Total,11,21,"],
)
def test_kaggles_totals_are_no_buzz(tmp_path, totals):
    content = f"id,question,user,position,answer\n1,9,5,33,\n,9,6,-12,total internal\n{totals}\n"
    found = read(read_buzzes, tmp_path / "train.csv", content)
    assert found[0] == [Buzz("9", "5", 33, True, 0), Buzz("9", "6", 12, False, 0)]
    assert found[1] == {"a row of totals": 1}


def test_totals_in_plain_tables(tmp_path):
    content = "user,question,position,correct\nMean,7,5,1\nGrand total,7,5,1\n1,Average,5,1\n"
    found = read(read_buzzes, tmp_path / "b.csv", content)
    assert found == ([Buzz("7", "Mean", 5, True, 0)], {"a row of totals": 2})
    content = "id,text,answer\nsum,Name it.,total\nTotal,1,1\n,Total:,1\n"
    found = read(read_questions, tmp_path / "q.csv", content)
    assert found == ([Question(("sum",), "Name it.", "total", "")], {"a row of totals": 2})


@pytest.mark.parametrize("miss", ["(12)", "12.0-", "-1.2E+01", "\u221212", "-\uff11\uff12"])
def test_a_miss_however_a_spreadsheet_writes_it(tmp_path, miss):
    content = f"id,question,user,position,answer\n1,9,6,{miss},hen\n"
    found = read(read_buzzes, tmp_path / "train.csv", content)
    assert found == ([Buzz("9", "6", 12, False, 0)], {})
