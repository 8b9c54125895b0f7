"""Calls of every operation and MCP tool, made up from their signatures, so that none is listed."""

import inspect

from mdmem import MdmemError
from mdmem.api.operation import OPERATIONS
from mdmem.mcp.tools import tools_for

KEYS = [
    {"private": True},
    {"private": None},
    {"pinned": None},
    {"pinned": True},
    {"pinned_by": "me"},
    {"proposed": True},
    {"proposed": None},
    {"type": "directive"},
    {"type": "note"},
    {"forget_after": "2020-01-01"},
    {"scope": "branch", "branch": "elsewhere"},
    {"agent": "me"},
    {"title": "Another"},
]
# Where only some texts are valid, any other would be refused before a note is looked at.
VALID = {
    "action": ["begin", "peek", "accept"],
    "at": ["HEAD", "HEAD~1", "HEAD~2", "HEAD~3", "2099-01-01"],
    "detail": ["index", "snippets"],
    "expand": ["passage", "section"],
    "foci": [[], [("app.py", ["common = 1"])]],
    "if_hash": [None],
    "lines": ["1:9"],
    "mode": ["keyword"],
    "order": ["path", "updated"],
    "project": ["api", "web", "*"],
    "scope": ["global", "project", "team"],
    "since": ["2000-01-01"],
    "ttl": ["1h"],
    "type": ["note", "directive", "handoff", "session"],
    "until": ["2099-01-01"],
}
FILTERS = dict.fromkeys(("under", "tags", "type", "project", "source"), "str") | {
    "inactive": "bool"
}


def values_for(name, kind, texts):
    """Return what to try for a parameter. `kind` is its annotation, or a tool's word for it."""
    if name in VALID:
        return VALID[name]
    if name == "source":  # A filter, or what is ingested.
        return ["personal", "team", "repo", *texts]
    if "Callable" in kind or "Progress" in kind:
        return []
    if "bool" in kind:
        return [True, False]
    if kind.startswith(("int", "float")):
        return [2, 5000]
    if "Mapping" in kind or kind == "object":
        return KEYS
    if kind.startswith("tuple"):
        return [("common", "replaced")]
    if kind == "list":
        return [[text] for text in texts]
    return texts


class Callee:
    """An operation or a tool: its parameters with their kinds, and how to call it on a vault."""

    def __init__(self, name, kinds, required, run, *, writes):
        self.writes = writes
        self.name, self.kinds, self.required, self.run = name, kinds, required, run

    def random_arguments(self, texts, rng):
        """Return the required arguments, and a few of the others."""
        values = {name: values_for(name, kind, texts) for name, kind in self.kinds.items()}
        optional = [name for name in values if values[name] and name not in self.required]
        chosen = rng.sample(optional, min(len(optional), rng.choice([0, 1, 1, 2])))
        return {name: rng.choice(values[name]) for name in (*self.required, *chosen)}

    def arguments(self, texts, rng, extra):
        """Yield each value for the first parameter, then `extra` random combinations."""
        for name, kind in list(self.kinds.items())[:1]:
            for value in values_for(name, kind, texts):
                required = {
                    n: rng.choice(values_for(n, self.kinds[n], texts)) for n in self.required
                }
                yield required | {name: value}
        for _ in range(extra if self.kinds else 1):
            yield self.random_arguments(texts, rng)

    def outcome(self, vault, arguments):
        """Return whether the call succeeded, and everything that its caller can read."""
        try:
            result = self.run(vault, arguments)
        except MdmemError as error:
            return False, repr(error.to_json())
        return True, repr((result, getattr(result, "__dict__", None)))


def operations():
    for name, operation in OPERATIONS.items():
        kinds, required = {}, []
        for each in list(inspect.signature(operation.function).parameters.values())[1:]:
            if each.kind is each.VAR_KEYWORD:
                kinds |= FILTERS
                continue
            kinds[each.name] = each.annotation
            if each.default is each.empty:
                required.append(each.name)

        def run(vault, given, name=name):
            return getattr(vault, name)(**given)

        yield Callee(name, kinds, required, run, writes=operation.writes)


def tools():
    for tool in tools_for(read_only=False, admin=True):

        def run(vault, given, tool=tool):
            return tool.call(lambda project: vault.within(project) if project else vault, given)

        kinds = {name: parameter.kind for name, parameter in tool.parameters.items()}
        yield Callee(tool.name, kinds, tool.required, run, writes=not tool.read_only)
