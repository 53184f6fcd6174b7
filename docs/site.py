"""MkDocs hooks: the README as the first page, and a reference page for each package."""

import importlib
import inspect
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
REFERENCE = {
    "agent_zoo": ["agent_zoo"],
    "opponent_envs": [
        "opponent_envs",
        "opponent_envs.authoring",
        "opponent_envs.poker",
        "opponent_envs.testing",
        "opponent_envs.toolkit",
    ],
}


def reference(modules):
    lines = []
    for module in map(importlib.import_module, modules):
        lines.append(f"# {module.__name__}\n\n{module.__doc__}\n")
        for member in (getattr(module, name) for name in sorted(module.__all__)):
            if inspect.isclass(member) or inspect.isfunction(member):
                lines.append(f"::: {member.__module__}.{member.__qualname__}\n")
    return "\n".join(lines)


def from_root(name):
    text = (ROOT / name).read_text().replace("](docs/", "](")
    return re.sub(r"\[([^]]*)\]\((LICENSE|CITATION.cff)\)", r"\1", text)


def on_files(files, config):
    pages = {"index.md": from_root("README.md"), "changelog.md": from_root("CHANGELOG.md")}
    pages |= {f"api/{name}.md": reference(modules) for name, modules in REFERENCE.items()}
    for path, text in pages.items():
        files.append(File.generated(config, path, content=text))
    return files


def on_page_markdown(markdown, **_):
    markdown = re.sub(r"\]\((\.\./)?CHANGELOG\.md", "](changelog.md", markdown)
    markdown = re.sub(r"\[([^]]*)\]\(\.\./examples/[^)]*\)", r"\1", markdown)  # Not in the site.
    return markdown.replace("../README.md", "index.md")
