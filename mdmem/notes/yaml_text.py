"""Reading and writing YAML. It is loaded late, since a search parses no note."""

import re
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from mdmem.notes.dates import read_date
from mdmem.notes.yaml_values import MAX_DEPTH, TOO_DEEP, UnreadableYaml, as_text, plain_value

MAX_VALUES = 50_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)?)?")


class _Loader(yaml.CBaseLoader):
    """A loader that builds values from events, to bound nesting and aliases as they are read."""

    def get_single_data(self) -> Any:
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0
        self.next()
        if isinstance(self.next(), yaml.StreamEndEvent):
            return None
        value = self.value(self.next(), 0, 0)
        self.next()
        if not isinstance(extra := self.next(), yaml.StreamEndEvent):
            raise UnreadableYaml("it holds a second document", extra.start_mark.line)
        return value

    def next(self) -> Any:
        return self.get_event()  # type: ignore[no-untyped-call,unused-ignore]

    def value(self, event: Any, depth: int, mappings: int) -> Any:
        line = event.start_mark.line
        before = self.count
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise UnreadableYaml(f"*{event.anchor} names no anchor", line)
            value, size = self.anchors[event.anchor]
            self.count += size
        elif isinstance(event, yaml.ScalarEvent):
            plain = not event.style and event.tag is None
            value = plain_value(event.value, nested=mappings > 1) if plain else event.value
            self.count += len(event.value) // 20
        elif depth >= MAX_DEPTH:
            raise UnreadableYaml(TOO_DEEP, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(event, depth, mappings)
        else:
            value = self.mapping(depth, mappings + 1)
        self.count += 1
        if self.count > MAX_VALUES:
            raise UnreadableYaml(f"it expands to more than {MAX_VALUES:,} values", line)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = (value, self.count - before)
        return value

    def sequence(self, start: Any, depth: int, mappings: int) -> Any:
        items = []
        doubled = False
        while not isinstance(event := self.next(), yaml.SequenceEndEvent):
            doubled = start.flow_style and event.start_mark.index == start.end_mark.index
            items.append(self.value(event, depth + 1, mappings))
        if doubled and len(items) == 1 and isinstance(items[0], list) and items[0]:
            # An unquoted wikilink is, to YAML, a list within a list.
            return "[[" + ", ".join(map(as_text, items[0])) + "]]"
        return items

    def mapping(self, depth: int, mappings: int) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        while not isinstance(key := self.next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                reason = "a value such as {{name}} needs quotes around it"
                raise UnreadableYaml(reason, key.start_mark.line)
            if key.value in pairs:
                line = key.start_mark.line if key.start_mark else 0
                raise UnreadableYaml(f"the key {key.value} is there twice", line)
            pairs[key.value] = self.value(self.next(), depth + 1, mappings)
        return pairs


def load_yaml(text: str) -> Any:
    """Return the value of `text`. An error's line counts from 0."""
    try:
        return YAMLHandler().load(text, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "quoted" in str(error.context) else error.problem_mark
        raise UnreadableYaml(str(error.problem), mark.line if mark else 0) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n")
        raise UnreadableYaml("it holds a control character", line) from None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if _DATE.fullmatch(text) and read_date(text):
            return self.represent_scalar("tag:yaml.org,2002:timestamp", text)
        # On one line, and quoted wherever this reader would take it for something else.
        quoted = not text.isprintable() or text.startswith("[[")
        quoted = quoted or plain_value(text, nested=True) != text
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if quoted else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_inline(value: object, *, in_list: bool = False) -> str:
    """Write `value` on one line, in a form that any YAML reader takes back unchanged."""
    flow = in_list or isinstance(value, list | dict)
    options = {"Dumper": _Dumper, "width": 2**31, "sort_keys": False}
    text = YAMLHandler().export(
        {"k": [value] if flow else value}, default_flow_style=flow, **options
    )
    return text[len("{k: [") : -len("]}")] if flow else text[len("k: ") :]
