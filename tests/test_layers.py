"""Imports point downwards, and `import gymlcs` stays light."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import gymlcs

LAYERS = ["cli", "experiments", "solving", "dynamics", "tables", "analysis", "training", "agents"]
LAYERS += ["export", "lists", "population", "engine", "model", "encoding", "compiled", "wrappers"]
LAYERS += ["envs"]
PACKAGE = Path(gymlcs.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (m.split(".")[1] for m in modules if m.startswith("gymlcs."))


def test_imports_point_downwards():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    upward = [
        f"{path.relative_to(PACKAGE)} imports {imported}"
        for height, layer in enumerate(LAYERS)
        for path in (PACKAGE / layer).rglob("*.py")
        for imported in imported_layers(path)
        if imported in LAYERS[:height]
    ]
    assert upward == ["agents/__init__.py imports solving"]  # it only names MBCS for editors


def test_no_layer_above_the_agents_uses_their_private_members():
    private = "learner|interface|guard|policy|observations|actions|snapshot|install|matching_rules"
    of_another = rf"(?<!\bself)(?<!super\(\))\._(?:{private})\b"
    uses = [
        f"{path.relative_to(PACKAGE)}: {use}"
        for layer in [*LAYERS[: LAYERS.index("agents")], "export", "lists"]
        for path in (PACKAGE / layer).rglob("*.py")
        for use in re.findall(of_another, path.read_text(encoding="utf-8"))
    ]
    assert uses == []


def test_no_two_classes_share_a_name():
    """But for the routes of compiling, which stand in for each other."""
    paths = [path for path in PACKAGE.rglob("*.py") if path.name != "stock.py"]
    texts = (path.read_text(encoding="utf-8") for path in paths)
    names = Counter(name for it in texts for name in re.findall(r"^class ([A-Z]\w*)", it, re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, gymlcs, gymlcs.agents; gymlcs.wrappers.FastMiniGrid; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"numba", "scipy", "matplotlib", "pydantic", "minigrid", "joblib", "jinja2", "rich"}
    heavy |= {"pandas", "sklearn"}
    assert heavy & set(done.stdout.split()) == set()
