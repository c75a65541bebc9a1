"""The docs' examples run and print what they show, and nothing is left undocumented."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import wsearch
from wsearch.cli.commands import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONUNBUFFERED": "1",
    "OPENBLAS_NUM_THREADS": "1",  # Or a tuned price's last digit depends on the number of cores.
}


def run(command, folder):
    done = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return re.sub(r"Compiling .*\n", "", done.stdout)


def transcript(block, folder):
    """The block's commands with what they print at a terminal."""
    text = ""
    for line in re.findall(r"^\$ (.*)", block, re.MULTILINE):
        prints = re.match("wsearch (query|predict|evaluate)", line) and "--output" not in line
        as_table = " --format table" if prints else ""
        text += f"$ {line}\n{run(['bash', '-c', line + as_table], folder)}"
    return text


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_print_what_the_page_shows(page, tmp_path):
    def rerun(block):
        if block[1] == "console":
            return f"```console\n{transcript(block[2], tmp_path)}```"
        (tmp_path / "example.py").write_text(block[2])
        run([sys.executable, "example.py"], tmp_path)
        return block[0]

    text = page.read_text("utf-8")
    fresh = BLOCK.sub(rerun, text)
    if os.environ.get("WSEARCH_UPDATE_DOCS"):
        page.write_text(fresh, "utf-8")
    else:
        assert fresh == text


def test_every_command_and_option_is_documented():
    text = (ROOT / "docs/cli.md").read_text("utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        assert re.search(f"`wsearch {name}[ `]", text)
        assert re.search(rf"wsearch {name}\b", command.help), "its help needs an example"
        flags = [flag for option in command.params for flag in option.opts if flag.startswith("-")]
        assert [flag for flag in flags if not re.search(f"`{flag}[` ]", text)] == []


def test_every_public_name_is_documented():
    text = (ROOT / "docs/library.md").read_text("utf-8")
    members = [f"index.{name}" for name, _ in inspect.getmembers(wsearch.Index) if name[0] != "_"]
    assert [name for name in [*wsearch.__all__, *members] if name not in text] == []


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in map(anchor_of, headings)
