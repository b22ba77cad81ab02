"""How the package's modules import each other, and what importing an adapter does."""

import ast
import graphlib
from pathlib import Path

import pytest

import cedargate
from cedargate._adapters import attach
from support import python

PACKAGE = Path(cedargate.__file__).parent


def imports_in(folder):
    """The modules that each one imports, anywhere in its text."""
    paths = {path.relative_to(folder).with_suffix("").parts: path for path in folder.rglob("*.py*") if path.is_file()}
    paths = {name: path for name, path in paths.items() if path.suffix in (".py", ".pyi")}
    graph = {}
    for name, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named |= {tuple(each.name.split("."))[1:] for each in node.names if each.name.startswith("cedargate")}
            elif isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("cedargate")):
                parts = tuple(node.module.split(".")) if node.module else ()
                base = name[: -node.level] + parts if node.level else parts[1:]
                named |= {(*base, each.name) if (*base, each.name) in paths else base for each in node.names}
        graph[name] = {each if each in paths else (*each, "__init__") for each in named}
    return graph


def test_no_module_imports_itself_by_way_of_others():
    graph = imports_in(PACKAGE)
    # These are loaded by name: catalog readers by `_tools`, adapters by `attach`, and two modules by the native one.
    graph["_tools",] |= {name for name in graph if name[0] == "_adapters" and name[-1] == "catalog"}
    graph["_adapters", "attach"] |= {("_adapters", *name.split(".")) for name in attach._ADAPTERS.values()}
    graph["_native",] |= {("_values",), ("_shown",)}
    assert ("_guard",) in graph["_gate",]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "back", ["if TYPE_CHECKING:\n    from .a import A", "def f():\n    from . import a", "import cedargate.a"]
)
def test_a_circle_would_be_found(tmp_path, back):
    (tmp_path / "a.py").write_text("from .b import B")
    (tmp_path / "b.py").write_text(back)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_in(tmp_path)).prepare()


def test_importing_the_langchain_adapter_patches_nothing():
    code = """
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel.remote import RemoteGraph
patched = (BaseTool, ToolNode, Pregel, RemoteGraph)
members = lambda: [{k: v for k, v in vars(cls).items() if callable(v)} for cls in patched]
before = members()
import cedargate.langchain
print(members() == before)
"""
    assert python("-c", code).stdout == "True\n"


@pytest.mark.parametrize(
    ("module", "name"),
    [("langchain_core.tools", "BaseTool._to_args_and_kwargs"), ("langgraph.prebuilt", "ToolNode._execute_tool_sync")],
)
def test_a_private_name_that_langchain_lacks_stops_the_start(module, name):
    code = f"""
import {module}
del {module}.{name}
from cedargate import Gate
from cedargate.langchain import GateMiddleware
GateMiddleware(Gate.from_rules("Any agent may call any tool.", [{{"name": "a"}}]), principal=None)
"""
    last = python("-c", code).stderr.splitlines()[-1]
    assert last.startswith("ImportError")
    assert name in last
