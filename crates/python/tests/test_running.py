import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import argand

# These would take minutes.
LONG_JOBS = {
    "minimising": lambda fit, model, data, mc: argand.fit(
        model.with_free("K*(892)-.mass"), data, mc, starts=10_000, out="fit"
    ),
    "toys": lambda fit, model, data, mc: fit.toys(100_000),
    "generating": lambda fit, model, data, mc: model.generate(400_000_000, flat=True, out="events.parquet"),
}


@pytest.mark.parametrize("task", LONG_JOBS)
def test_ctrl_c_from_another_python_thread_stops_a_job_and_leaves_no_file(fitted, model, data, mc, task):
    # The thread can send the signal only if the job has let go of the GIL.
    begun = threading.Event()
    threading.Thread(target=lambda: begun.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
    with argand.running(progress=lambda name, *_: task in name and begun.set()), pytest.raises(KeyboardInterrupt):
        LONG_JOBS[task](fitted, model, data, mc)
    assert list(Path().iterdir()) == []
    assert argand.fit(model, data, mc, draws=0).nll == fitted.nll


def test_progress_counts_steps_and_may_stop_the_work(fitted):
    def report(task, done, total):
        if total == 100_000 and done > 0:
            raise TimeoutError(task)

    with argand.running(progress=report), pytest.raises(TimeoutError, match="toys"):
        fitted.toys(100_000)


def test_fits_side_by_side_and_on_any_threads_give_the_same_bits(model, data, mc, fitted):
    def nll(threads):
        with argand.running(threads=threads):
            return argand.fit(model, data, mc, draws=0).nll

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(nll, [1, 2, 3])) == [fitted.nll] * 3
    with pytest.raises(argand.InputError, match="^threads: 0 is outside"):
        nll(0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_likelihood_works_in_a_forked_process(model, data, mc):
    likelihood, context = argand.Analysis(model, data, mc).likelihood(), multiprocessing.get_context("fork")
    expected, results = likelihood(likelihood.start), context.Queue()
    context.Process(target=lambda: results.put(likelihood(likelihood.start)), daemon=True).start()
    assert results.get(timeout=60) == expected
