"""A command pays only for the imports that it uses."""

from importlib import import_module
from typing import Any


class LateModule:
    """Unlike `importlib`'s lazy loader, it is safe across threads."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self.__name), attribute)
