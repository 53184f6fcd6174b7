"""Prepares cases side by side, each in a process, and then times them in turn on an idle card."""

import multiprocessing
import os
import pkgutil
import time
import traceback

from benchmarks.speed.timing import best_rate


def _serve(pipe, case, arguments):
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
    try:
        work = pkgutil.resolve_name(case)(**arguments)
        pipe.send(None)
        pipe.recv()
        pipe.send(round(best_rate(work, rounds=3, seconds=0.25, clock=time.perf_counter)))
    except Exception:
        pipe.send(traceback.format_exc())


def rates(cases):
    """Return steps a second for each ("module:function", arguments), or why it has none."""
    context, workers = multiprocessing.get_context("spawn"), []
    for case, arguments in cases:
        ours, theirs = context.Pipe()
        workers.append((ours, context.Process(target=_serve, args=(theirs, case, arguments))))
        workers[-1][1].start()
        theirs.close()
    results = [pipe.recv() for pipe, _ in workers]
    for number, (pipe, process) in enumerate(workers):
        if results[number] is None:
            pipe.send(None)
            results[number] = pipe.recv()
        process.join()
    return results
