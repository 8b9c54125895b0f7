"""Asking a provider's API for findings, through pydantic-ai."""

from typing import Any

import anyio
from pydantic_ai import Agent
from pydantic_ai.models import Model

from mdmem.capture.findings import TASK, Finding, Findings
from mdmem.config.dirs import AppDirs
from mdmem.config.providers import KEY_VARIABLES, KEYS_FILE, key_of, read_entry


def _model(entry: str, dirs: AppDirs) -> Model:
    provider, name, url = read_entry(entry)
    key: Any = key_of(provider, dirs)
    if provider == "bedrock":
        from pydantic_ai.models.bedrock import BedrockConverseModel
        from pydantic_ai.providers.bedrock import BedrockProvider

        return BedrockConverseModel(name, provider=BedrockProvider(api_key=key, base_url=url))
    if not key and provider != "local":
        raise ValueError(f"there is no {KEY_VARIABLES[provider]}, and no {provider} in {KEYS_FILE}")
    if provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))
    if provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url))
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    url = url or ("https://openrouter.ai/api/v1" if provider == "openrouter" else None)
    # Given no key, the client would send OpenAI's to the local server.
    return OpenAIChatModel(name, provider=OpenAIProvider(base_url=url, api_key=key or "none"))


def ask_provider(entry: str, record: str, dirs: AppDirs, seconds: float) -> list[Finding]:
    """Return the findings that the model named by an entry of `llm.models` sees in `record`."""

    async def ask() -> list[Finding]:
        agent = Agent(_model(entry, dirs), output_type=Findings, instructions=TASK)
        with anyio.fail_after(seconds):
            return (await agent.run(record)).output.findings

    return anyio.run(ask)
