"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex

import pytest
from blocks import PAGES, ROOT, blocks_of, runnable
from processes import run

from frit import cli


def pages_with(language):
    pages = [page for page in PAGES if runnable(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_the_python_blocks_run(page, tmp_path, monkeypatch):
    # Blank lines give each statement the number that it has on the page.
    source = ""
    for block in runnable(page, "python"):
        source += "\n" * (block.line - 1 - source.count("\n")) + block.code
    monkeypatch.chdir(tmp_path)
    script = tmp_path / f"{page.name}.py"
    script.write_text(source)
    program = "import runpy, sys; runpy.run_path(sys.argv.pop(), run_name='__main__')"
    finished = run(program, script, FRIT_CACHE_DIR=str(tmp_path))
    assert finished.returncode == 0, finished.stderr


@pages_with("sh")
def test_the_commands_exist(page):
    rules = re.findall(r"^([\w -]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets = " ".join(rules).split()
    lines = "".join(block.code for block in runnable(page, "sh")).replace("\\\n", "").splitlines()
    for line in lines:
        words = [word for word in shlex.split(line, comments=True) if not re.match(r"\w+=", word)]
        match words:
            case ["make", *names]:
                assert set(names) <= set(targets), line
            case ["frit", *arguments]:
                cli.make_parser().parse_args(arguments)
            case ["python", script, *_] if script.endswith(".py"):
                assert (ROOT / script).exists(), line


def test_every_block_names_its_language():
    for page in PAGES:
        blocks = blocks_of(page)
        assert 2 * len(blocks) == page.read_text().count("```"), page
        for block in blocks:
            assert block.language, f"{page}:{block.line}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_settings_page_lists_the_variables_that_frit_reads():
    sources = (path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    read = {name for text in sources for name in re.findall(r'environment_\w+\("(FRIT_\w+)', text)}
    page = (ROOT / "docs" / "settings.md").read_text()
    for_users = page.partition("### Variables for frit's tests")[0]
    assert set(re.findall(r"FRIT_\w+", for_users)) == read
