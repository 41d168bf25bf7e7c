"""The process in which dbt runs. It takes a JSON command on each line of input, and answers with a line.

dbt takes seconds to import and to parse a project, so one process serves build after build.
"""

import faulthandler
import gc
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

from judgehouse.flows.build.dbt import Answer
from judgehouse.flows.workers import listen_to_parent


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # A crash in a library's own code is then told to the parent too, by the calls that led to it.
    faulthandler.enable(os.dup(2), all_threads=False)
    commands: SimpleQueue[str] = SimpleQueue()
    # An orphan would keep the store's files locked.
    listen_to_parent(commands.put)
    # dbt makes millions of small objects, and Python would search them for cycles again and again.
    gc.set_threshold(1_000_000)
    from judgehouse.flows.build import dbt_commands

    gc.freeze()
    while True:
        folder, arguments = json.loads(commands.get())
        with _working_in(Path(folder), "a" if arguments else "w"):
            if arguments is None:
                answer = dbt_commands.render(Path(folder))
            else:
                answer = Answer(dbt_commands.invoke(Path(folder), arguments))
        print(json.dumps(answer), file=answers, flush=True)


@contextmanager
def _working_in(folder: Path, log_mode: str) -> Iterator[None]:
    """Between commands nothing of the store is held, as Windows could then not remove it.

    An error that ends the worker is thus written where the parent reads it, and not to the log.
    """
    errors = os.dup(2)
    with folder.with_name("dbt_worker.log").open(log_mode) as log:
        os.dup2(log.fileno(), 2)
    try:
        os.chdir(folder)
        yield
    finally:
        os.chdir(folder.anchor)
        os.dup2(errors, 2)
        os.close(errors)


if __name__ == "__main__":
    main()
