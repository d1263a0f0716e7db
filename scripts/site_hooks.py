"""MkDocs's hooks, which give the site the layout of the repository.

The manual's relative links then work in both. A source file that it may link to becomes a page that
shows the file, and a folder of them becomes a list.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
TOP_PAGES = ("README.md", "CHANGELOG.md")
SOURCES = ("LICENSE", "NOTICE", "examples", "include/frit")
LANGUAGES = {".py": "python", ".cpp": "cpp", ".h": "cpp", ".txt": "cmake"}


def fenced(code: str, language: str) -> str:
    return f"````{language}\n{code.rstrip()}\n````\n"


def notebook_page(path: Path) -> str:
    cells = json.loads(path.read_text())["cells"]
    texts = ((cell["cell_type"], "".join(cell["source"])) for cell in cells)
    return "\n\n".join(fenced(text, "python") if kind == "code" else text for kind, text in texts)


def page_name(source: str) -> str:
    return f"{source}/index.md" if (ROOT / source).is_dir() else f"{source}.md"


def source_pages(source: str) -> Iterator[tuple[str, str]]:
    """The name and the text of its page, and of those of all that it holds."""
    path = ROOT / source
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.name[0] not in "._")
        yield page_name(source), f"# {source}\n\n" + "".join(f"- [{x}]({x})\n" for x in names)
        for name in names:
            yield from source_pages(f"{source}/{name}")
    elif path.suffix == ".ipynb":
        yield page_name(source), notebook_page(path)
    else:
        code = fenced(path.read_text(), LANGUAGES.get(path.suffix, "text"))
        yield page_name(source), f"# {source}\n\n{code}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [each for each in files if each.src_dir != config.docs_dir]
    names = [*TOP_PAGES, *(f"docs/{x.src_uri}" for x in files if x.src_dir == config.docs_dir)]
    written = [File(name, str(ROOT), config.site_dir, config.use_directory_urls) for name in names]
    generated = [
        File.generated(config, name, content=text, inclusion=InclusionLevel.NOT_IN_NAV)
        for source in SOURCES
        for name, text in source_pages(source)
    ]
    return Files([*of_theme, *written, *generated])


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    folder = posixpath.dirname(page.file.src_uri)

    def to_page(link: re.Match[str]) -> str:
        name = page_name(posixpath.normpath(posixpath.join(folder, link[1])))
        return f"]({posixpath.relpath(name, folder or '.')})" if name in files.src_uris else link[0]

    return re.sub(r"\]\(([\w./-]+)\)", to_page, markdown)
