"""Running a test's program in a new interpreter."""

import os
import subprocess
import sys
import textwrap

# Only a hang takes this long.
TIMEOUT_SECONDS = 300


def start(program, *arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def words_of(finished):
    """What a process printed, provided that it ended well and quietly."""
    assert (finished.returncode, finished.stderr) == (0, ""), finished.stderr
    return finished.stdout.split()


def run(program, *arguments, **environment):
    return finish(start(program, *arguments, **environment))


def output_of(program, *arguments, **environment):
    return words_of(run(program, *arguments, **environment))
