"""MkDocs hooks that add the pages which are not committed: the README, the API reference and the examples' sources."""

import ast
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
# Every estimator has these, so only `BaseEstimator` shows them.
COMMON_METHODS = r"^(get_params|set_params|set_callbacks|get_metadata_routing|set_\w+_request)$"


def public_modules() -> dict[str, Path]:
    """Return the source file of each public module, by its name."""
    modules = {}
    for path in (ROOT / "fastml").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        if "._" not in name:
            modules[name] = path
    return dict(sorted(modules.items()))


MODULES = public_modules()


def public_names(source: Path) -> list[str]:
    """Return a module's `__all__`, without importing it."""
    listed = re.search(r"^__all__ = (\[.*?\])", source.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    assert listed, f"{source} has no __all__"
    return sorted(ast.literal_eval(listed[1]), key=lambda name: (name[0].islower(), name.lower()))


def links(module: str, source: Path) -> str:
    return ", ".join(f"[`{name}`][{module}.{name}]" for name in public_names(source))


def api_page(module: str, source: Path) -> str:
    parts = [f"::: {module}\n    options: {{members: false, heading_level: 1, show_root_full_path: true}}"]
    parts.append(links(module, source))
    for name in public_names(source):
        if f"{module}.{name}" not in MODULES:  # which has its own page
            filters = ["!^_"] if name == "BaseEstimator" else ["!^_", f"!{COMMON_METHODS}"]
            listed = ", ".join(f"'{pattern}'" for pattern in filters)
            parts.append(f"::: {module}.{name}\n    options: {{filters: [{listed}]}}")
    return "\n\n".join(parts)


def on_config(config: MkDocsConfig) -> None:
    sections = {title: pages for section in config.nav or [] for title, pages in section.items()}
    sections["API"] += [{module: f"api/{module}.md"} for module in MODULES]


def on_files(files: Files, config: MkDocsConfig) -> None:
    pages = {"index.md": (ROOT / "README.md").read_text("utf-8").replace("](docs/", "](")}
    for module, source in MODULES.items():
        pages[f"api/{module}.md"] = api_page(module, source)
    for path in EXAMPLES:
        pages[f"examples/{path.stem}.md"] = f"# {path.name}\n\n```python\n{path.read_text('utf-8')}```"
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Point links to the repository's files at the pages that stand for them, and add the index of public names."""
    if page.file.src_uri == "api.md":
        rows = [f"| [{name}](api/{name}.md) | {links(name, source)} |" for name, source in MODULES.items()]
        markdown += "\n".join(["\n\n## Index\n", "| module | names |", "|---|---|", *rows])
    markdown = re.sub(r"\]\(\.\./(examples/\w+)\.py\)", r"](\1.md)", markdown)
    return markdown.replace("](../README.md", "](index.md")
