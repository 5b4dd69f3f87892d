"""The layout that `docs/architecture.md` describes, read from the source: late imports count too."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAY_IMPORT = {
    "configs": set(),
    "core": {"configs"},
    "papers": {"configs", "core"},
    "hardware": {"configs", "core"},
    "actors": {"configs", "core", "papers", "hardware"},
    "app": {"configs", "core", "papers", "hardware", "actors"},
}


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(part for part in ("lookwho", *parts[parts[0] == "app" :]) if part != "__init__")


FILES = {module_of(path): path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")}
TREES = {module: ast.parse(path.read_text()) for module, path in FILES.items()}


def imports_of(module):
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in FILES else node.module


def folder_of(module):
    return FILES[module].relative_to(ROOT).parts[0]


IMPORTS = {module: set(imports_of(module)) for module in FILES}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    own = [(module, other) for module in FILES if folder_of(module) == folder for other in IMPORTS[module]]
    allowed = {folder, *MAY_IMPORT[folder]}
    assert own
    assert [pair for pair in own if pair[1] in FILES and folder_of(pair[1]) not in allowed] == []
    assert folder == "actors" or [pair for pair in own if pair[1].partition(".")[0] == "ray"] == []


def test_no_imports_form_a_circle():
    graph = {module: others & FILES.keys() for module, others in IMPORTS.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_the_demo_needs_no_benchmark():
    needed, queue = set(), ["lookwho.commands.demo"]
    while queue:
        new = (IMPORTS[queue.pop()] & FILES.keys()) - needed
        needed, queue = needed | new, [*queue, *new]
    assert "lookwho.demo.show" in needed and not [one for one in needed if one.startswith("lookwho.bench")]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
