"""Joining sources for clang-tidy and the sanitizers hides no fault, and invents none."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
CHECKS = """
Checks: '-*,modernize-use-nullptr,misc-unused-using-decls'
WarningsAsErrors: '*'
HeaderFilterRegex: '.*'
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / ".clang-tidy").write_text(CHECKS)
    (tmp_path / "inner.h").write_text("#pragma once\nnamespace n {\nint zero();\n}\n")
    (tmp_path / "outer.h").write_text('#pragma once\n#include "inner.h"\n')
    (tmp_path / "a.cpp").write_text('#include "outer.h"\n\nint n::zero() { return 0; }\n')
    (tmp_path / "b.cpp").write_text("int one() { return 1; }\n")
    (tmp_path / "c.cpp").write_text("int one();\nint main() { return one() - 1; }\n")
    files = map(str, sorted(tmp_path.glob("*.cpp")))
    entries = [{"file": file, "command": f"c++ -o x.o -c {file}"} for file in files]
    (tmp_path / "build" / "compile_commands.json").write_text(json.dumps(entries))
    return tmp_path


def run(script, *arguments):
    command = [sys.executable, SCRIPTS / script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_changed_header_is_linted_through_its_includers_until_it_passes(project):
    assert run("run_clang_tidy.py", project / "build") == (0, "clang-tidy: 3 of 3 sources\n")
    with (project / "inner.h").open("a") as header:
        header.write("inline int* nothing() { return 0; }\n")
    for _ in range(2):
        status, output = run("run_clang_tidy.py", project / "build")
        assert status == 1
        assert "1 of 3 sources" in output
        assert "inner.h:5:" in output


def test_a_check_of_the_main_file_sees_every_source_of_a_group(project):
    (project / "b.cpp").write_text("namespace m {\nint two();\n}\nusing m::two;\n")
    status, output = run("run_clang_tidy.py", project / "build")
    assert status == 1
    assert "Halving a group of 3" in output
    assert f"FAILED: {project / 'b.cpp'}" in output


def test_sources_whose_names_clash_are_compiled_apart(project):
    for name in "ab":
        with (project / f"{name}.cpp").open("a") as source:
            source.write("  static int twin = 1;\n")
    objects = project / "build" / "objects"
    status, output = run("compile_in_groups.py", project / "build", objects, *project.glob("*.cpp"))
    assert status == 0
    assert "Halving a group of 3" in output
    subprocess.run(["c++", f"@{objects / 'objects.txt'}", "-o", project / "main"], check=True)
    assert subprocess.run([project / "main"]).returncode == 0
