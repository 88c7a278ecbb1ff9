"""The README's commands run, and the manual's links lead somewhere."""

import re
import shlex

from harness import ROOT

README = (ROOT / "README.md").read_text()
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def test_every_command_in_the_readme_runs(smew, serve):
    (smew.folder / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```sh\n(.*?)```", README, re.S)
    output = ""
    for program, *args in (shlex.split(line, comments=True) for block in blocks for line in block.splitlines()):
        if program == "make":  # CI runs these, and this test is part of one
            assert f"make {' '.join(args)}" in (ROOT / ".ci/run").read_text().splitlines()
            continue
        assert program == "smew"
        if args == ["serve"]:  # on free ports
            server = serve(listeners=("http", "grpc", "postgres", "mysql"), token=None)
            assert b"<title>smew</title>" in server.get("/").body
        else:
            output += smew.run(*args).stdout
    assert "http.duration_ms" in output and "checkout" in output
    assert (smew.folder / "events.parquet").read_bytes().startswith(b"PAR1")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [
        page.name for page in PAGES if page.name != "README.md" and f"({page.relative_to(ROOT)})" not in README
    ] == []
