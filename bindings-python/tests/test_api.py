"""The package's public names and signatures, against their snapshot in tests/api."""

import ast
import os
from pathlib import Path

import cedargate

PACKAGE = Path(cedargate.__file__).parent
SNAPSHOT = Path(__file__).parents[2] / "tests" / "api" / "python.txt"


def is_public(name):
    return not name.startswith("_") or name.endswith("__")


def definitions(module):
    """What each name of a module stands for, through its imports from the package."""
    path = PACKAGE / f"{module.replace('.', '/')}.py"
    found = {}
    for node in ast.parse((path if path.exists() else path.with_suffix(".pyi")).read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.level and node.module:
            found |= {alias.asname or alias.name: (node.module, alias.name) for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
        elif hasattr(node, "name"):
            found[node.name] = node
    return found


def lines(owner, node):
    if isinstance(node, tuple):
        yield from lines(owner, definitions(node[0])[node[1]])
    elif isinstance(node, ast.ClassDef) and is_public(node.name):
        yield f"class {owner}.{node.name}({', '.join(map(ast.unparse, node.bases + node.keywords))})"
        for member in node.body:
            yield from lines(f"{owner}.{node.name}", member)
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and is_public(node.name):
        marks = "".join(f"@{ast.unparse(each)} " for each in node.decorator_list)
        kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        yield f"{marks}{kind} {owner}.{node.name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}"
    elif isinstance(node, ast.AnnAssign) and is_public(ast.unparse(node.target)):
        yield f"{owner}.{ast.unparse(node.target)}: {ast.unparse(node.annotation)}"


def api():
    for path in [PACKAGE / "__init__.py", *sorted(PACKAGE.glob("[!_]*.py"))]:
        owner, found = f"cedargate.{path.stem}".removesuffix(".__init__"), definitions(path.stem)
        own = [name for name, node in found.items() if not isinstance(node, tuple)]
        for name in sorted(ast.literal_eval(found["__all__"].value) if "__all__" in found else own):
            yield from lines(owner, found[name])


def test_the_api_is_as_recorded():
    now = "".join(f"{line}\n" for line in api())
    if os.environ.get("CEDARGATE_UPDATE"):
        SNAPSHOT.write_text(now)
    assert SNAPSHOT.read_text() == now, "test with CEDARGATE_UPDATE=1, and read `git diff`"
