"""The entries of `llm.models`, read without loading the library that calls them."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec

from mdmem.errors import MdmemError, invalid, missing_extra

KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "google": "GEMINI_API_KEY",
    "local": "MDMEM_LOCAL_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
}


def read_entry(entry: str) -> tuple[str, str, str | None]:
    """Return the provider, model and address in `provider:model`, or `provider:model@URL`."""
    named, at, address = entry.partition("@http")
    provider, _, name = named.partition(":")
    url = f"http{address}" if at else None
    if provider not in KEY_VARIABLES or not name or (provider == "local" and not url):
        hint = f"write PROVIDER:MODEL or local:MODEL@URL, with one of {', '.join(KEY_VARIABLES)}"
        raise invalid(f"{named} in llm.models names no model", hint)
    return provider, name, url


def obstacles(entries: Collection[str]) -> Iterator[MdmemError]:
    """Yield the errors that are sure to stop the summariser from using these entries."""
    if entries and not find_spec("pydantic_ai"):
        yield missing_extra("the summariser", "llm")
    for entry in entries:
        try:
            read_entry(entry)
        except MdmemError as error:
            yield error
