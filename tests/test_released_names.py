"""Programs written against a release keep working, and the interface stays documented."""

import inspect
from importlib import import_module

import pytest
from commandline import ROOT

RELEASED = [line.split() for line in (ROOT / "tests/samples/v1/names.txt").read_text().splitlines()]
PACKAGES = [
    ".".join(path.parent.relative_to(ROOT).parts)
    for top in ("stackers_env", "agents", "training")
    for path in sorted((ROOT / top).rglob("__init__.py"))
]


def test_every_released_name_imports_by_its_old_path():
    for module, *names in RELEASED:
        assert [name for name in names if not hasattr(import_module(module), name)] == []


def test_an_old_name_is_the_very_thing_that_replaced_it():
    from agents.search.batch import Search
    from agents.search.tree import Settings

    import agents
    from agents.search import MCTS, SearchSettings
    from stackers_env import Board

    assert (Search, Settings, agents.spec.load) == (MCTS, SearchSettings, agents.load)
    assert import_module("training.worker") is import_module("training.play.worker")
    assert agents.load("pretrained").judge([Board()])[0].shape == (1, 16)


@pytest.mark.parametrize("name", PACKAGES)
def test_each_public_name_has_a_docstring(name):
    package = import_module(name)
    for thing in (getattr(package, public) for public in package.__all__):
        members = vars(thing).items() if inspect.isclass(thing) else ()
        own = [
            m for n, m in members if n[0] != "_" and isinstance(m, property | type(inspect.stack))
        ]
        assert [part for part in (thing, *own) if not part.__doc__] == []
