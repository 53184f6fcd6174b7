"""Run as a program: plays a game's variants, prints its summary."""

import json
import sys

from tests.conformance.case import CASES
from tests.conformance.record import playable_opponents, summary

if __name__ == "__main__":
    case = next(case for case in CASES if case.id == sys.argv[1])
    assert case.check("rules") == "passed"
    print(json.dumps(summary(case.id, playable_opponents(case.id)[0])))
