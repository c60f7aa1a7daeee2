"""MkDocs hooks that lay the site out as the repository is, so one relative link serves both.

Each folder and source file gets a page, and MkDocs checks a link to it as it does any other.
"""

import html
import logging
import pkgutil
import subprocess
from pathlib import Path, PurePosixPath
from string import Template
from typing import Any

import pygments
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

ROOT = Path(__file__).resolve().parents[2]
SHOWN_AS_THEY_ARE = {".md", ".css", ".png", ".svg", ".gif", ".jpg"}
NOT_API = {"cli", "libhiplet"}
LEXERS = {".c": "c", ".h": "cpp", ".cpp": "cpp", ".hpp": "cuda", ".hip": "cuda", ".py": "python"}
FORMATTER = HtmlFormatter(linenos="inline")

PAGE = f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>$title</title>
<style>body {{ font-family: sans-serif; margin: 2em }} {FORMATTER.get_style_defs()}</style>
<h1><a href="$home">hiplet</a>: $title</h1>
"""


def source_page(path: PurePosixPath, body: str, config: MkDocsConfig) -> File:
    address = address_of(path)
    head = Template(PAGE).substitute(
        title=html.escape(str(path)), home=get_relative_url("index.html", address)
    )
    page = File.generated(config, str(path), content=head + body, inclusion=InclusionLevel.INCLUDED)
    page.dest_uri = address
    return page


def address_of(path: PurePosixPath) -> str:
    """Many hosts don't serve a name that begins with a dot."""
    return f"source/{path}.html".replace("/.", "/_")


def repository_files() -> list[PurePosixPath]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [PurePosixPath(name) for name in names if (ROOT / name).is_file()]


def file_at(path: PurePosixPath, config: MkDocsConfig) -> File:
    if path.suffix in SHOWN_AS_THEY_ARE or path.is_relative_to("tests/samples"):
        return File(str(path), str(ROOT), config.site_dir, config.use_directory_urls)
    lexer = get_lexer_by_name(LEXERS.get(path.suffix, "text"))
    return source_page(
        path, pygments.highlight((ROOT / path).read_bytes(), lexer, FORMATTER), config
    )


def add_folders(files: dict[PurePosixPath, File], config: MkDocsConfig) -> None:
    folders = {folder for path in files for folder in path.parents if folder.name}
    for folder in sorted(folders, reverse=True):  # each after those inside it
        items = [
            f'<li><a href="{get_relative_url(files[path].url, address_of(folder))}">'
            f"{html.escape(path.name)}</a>"
            for path in sorted(files)
            if path.parent == folder
        ]
        files[folder] = source_page(folder, f"<ul>{''.join(items)}</ul>", config)


def listed(nav: Any) -> set[str]:
    if isinstance(nav, str):
        return {nav}
    return set().union(*map(listed, nav.values() if isinstance(nav, dict) else nav))


def on_config(config: MkDocsConfig) -> None:
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    if unlisted := pages - listed(config.nav):
        config.nav.append({"More": sorted(unlisted)})
    # In a docstring, a[i][j] is an element and not a cross-reference that leads nowhere.
    logging.getLogger("mkdocs.plugins.mkdocs_autorefs").setLevel(logging.ERROR)


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """The reference ends with the public modules that its page doesn't list."""
    if page.file.src_uri != "docs/reference.md":
        return markdown
    package = pkgutil.iter_modules([ROOT / "python/hiplet"])
    names = [one.name for one in package if one.name[0].isalpha() and one.name not in NOT_API]
    sections = [f"::: hiplet.{name}" for name in names]
    return "\n\n".join([markdown, *(one for one in sections if one not in markdown.splitlines())])


@event_priority(100)  # before the plugins, which may add files
def on_files(files: Files, config: MkDocsConfig) -> Files:
    tree = {path: file_at(path, config) for path in repository_files()}
    add_folders(tree, config)
    themes = [file for file in files if file.src_dir != config.docs_dir]
    return Files([*themes, *tree.values()])
