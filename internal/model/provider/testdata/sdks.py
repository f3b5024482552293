"""Hold the tests' conversation through each maker's own SDK, and print what it parsed.

Usage: sdks.py SERVER KEY PNG_BASE64 PNG_BASE64

The requests are typed, so mypy --strict checks their shapes against the SDKs.
"""

import base64
import json
import sys
from typing import Any, cast

import anthropic
import openai
from anthropic.types import ImageBlockParam, Message, MessageParam
from google import genai
from google.genai import types as gemini
from openai.types.chat import (
    ChatCompletion,
    ChatCompletionContentPartImageParam,
    ChatCompletionMessageParam,
)
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses import Response, ResponseInputImageParam, ResponseInputItemParam
from openai.types.responses.response_create_params import ResponseCreateParamsBase

SERVER, KEY, *IMAGES = sys.argv[1:]
SYSTEM, QUESTION = "Be brief.", "Read these."
SCHEMA: dict[str, object] = {"type": "object", "properties": {"a": {"type": "number"}}}
URLS = [f"data:image/png;base64,{image}" for image in IMAGES]

Parsed = dict[str, object]


def parsed(text: str | None, reasoning: str | None, calls: list[tuple[Any, Any, Any]], *usage: int | None) -> Parsed:
    return {
        "Text": text,
        "Reasoning": reasoning,
        "ToolCalls": [{"id": i, "name": n, "arguments": json.dumps(a, separators=(",", ":"))} for i, n, a in calls],
        "Usage": dict(zip(("input", "cached", "output"), usage, strict=True)),
    }


def chat(client: openai.OpenAI, stream: bool) -> Parsed:
    images: list[ChatCompletionContentPartImageParam] = [
        {"type": "image_url", "image_url": {"url": url, "detail": "auto"}} for url in URLS
    ]
    messages: list[ChatCompletionMessageParam] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}, *images]},
    ]
    request: CompletionCreateParamsBase = {
        "model": "m",
        "messages": messages,
        "temperature": 0.5,
        "top_p": 0.25,
        "stop": ["END"],
        "reasoning_effort": "low",
        "tools": [{"type": "function", "function": {"name": "add", "description": "Adds.", "parameters": SCHEMA}}],
    }
    if isinstance(client, openai.AzureOpenAI):
        request["max_completion_tokens"] = 2000
    else:
        request["max_tokens"] = 2000

    def send() -> ChatCompletion:
        arguments: dict[str, Any] = dict(request)
        if not stream:
            return cast(ChatCompletion, client.chat.completions.create(**arguments))
        with client.chat.completions.stream(**arguments, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    reply = send()
    if not stream:
        ChatCompletion.model_validate(reply.to_dict())
    message = reply.choices[0].message
    calls = [call for call in message.tool_calls or [] if call.type == "function"]
    messages.append(
        {
            "role": "assistant",
            "content": message.content,
            "tool_calls": [
                {"id": c.id, "type": c.type, "function": {"name": c.function.name, "arguments": c.function.arguments}}
                for c in calls
            ],
        }
    )
    # The SDK keeps this field, which is not OpenAI's, but has no type for it.
    reasoning = (message.model_extra or {})["reasoning_content"]
    cast(Parsed, messages[-1])["reasoning_content"] = reasoning
    messages.extend({"role": "tool", "tool_call_id": c.id, "content": f"sum {c.id}"} for c in calls)
    send()
    usage = reply.usage
    assert usage and usage.prompt_tokens_details
    return parsed(
        message.content,
        reasoning,
        [(c.id, c.function.name, json.loads(c.function.arguments)) for c in calls],
        usage.prompt_tokens,
        usage.prompt_tokens_details.cached_tokens,
        usage.completion_tokens,
    )


def responses(client: openai.OpenAI, stream: bool) -> Parsed:
    images: list[ResponseInputImageParam] = [{"type": "input_image", "image_url": u, "detail": "auto"} for u in URLS]
    items: list[ResponseInputItemParam] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": [{"type": "input_text", "text": QUESTION}, *images]},
    ]
    request: ResponseCreateParamsBase = {
        "model": "m",
        "input": items,
        "temperature": 0.5,
        "top_p": 0.25,
        "max_output_tokens": 2000,
        "reasoning": {"effort": "low"},
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "tools": [{"type": "function", "name": "add", "description": "Adds.", "parameters": SCHEMA, "strict": False}],
    }

    def send() -> Response:
        arguments: dict[str, Any] = dict(request)
        if not stream:
            return cast(Response, client.responses.create(**arguments))
        with client.responses.stream(**arguments) as events:
            return events.get_final_response()

    reply = send()
    Response.model_validate(reply.to_dict(warnings=False))
    calls = [item for item in reply.output if item.type == "function_call"]
    items.extend(cast(ResponseInputItemParam, item.to_dict(exclude_none=True, warnings=False)) for item in reply.output)
    items.extend({"type": "function_call_output", "call_id": c.call_id, "output": f"sum {c.call_id}"} for c in calls)
    send()
    assert reply.usage
    return parsed(
        reply.output_text,
        "".join(part.text for item in reply.output if item.type == "reasoning" for part in item.summary),
        [(c.call_id, c.name, json.loads(c.arguments)) for c in calls],
        reply.usage.input_tokens,
        reply.usage.input_tokens_details.cached_tokens,
        reply.usage.output_tokens,
    )


def messages(client: anthropic.Anthropic, stream: bool) -> Parsed:
    images: list[ImageBlockParam] = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}} for image in IMAGES
    ]
    turns: list[MessageParam] = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, *images]}]
    request: anthropic.types.message_create_params.MessageCreateParamsBase = {
        "model": "m",
        "system": SYSTEM,
        "messages": turns,
        "max_tokens": 2000,
        "stop_sequences": ["END"],
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "low"},
        "tools": [{"name": "add", "description": "Adds.", "input_schema": SCHEMA}],
    }

    def send() -> Message:
        # The newest models take no sampling settings, and the SDK has dropped them.
        arguments: dict[str, Any] = dict(request, extra_body={"temperature": 0.5, "top_p": 0.25})
        if not stream:
            return cast(Message, client.messages.create(**arguments))
        with client.messages.stream(**arguments) as events:
            return events.get_final_message()

    reply = send()
    Message.model_validate(reply.to_dict(warnings=False))
    calls = [block for block in reply.content if block.type == "tool_use"]
    turns.append({"role": "assistant", "content": reply.content})
    turns.append(
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": c.id, "content": f"sum {c.id}"} for c in calls],
        }
    )
    send()
    cached = reply.usage.cache_read_input_tokens or 0
    return parsed(
        "".join(block.text for block in reply.content if block.type == "text"),
        "".join(block.thinking for block in reply.content if block.type == "thinking"),
        [(c.id, c.name, c.input) for c in calls],
        reply.usage.input_tokens + cached,
        cached,
        reply.usage.output_tokens,
    )


def generate_content(client: genai.Client, stream: bool) -> Parsed:
    images = [gemini.Part.from_bytes(data=base64.b64decode(image), mime_type="image/png") for image in IMAGES]
    contents: list[gemini.ContentUnionDict] = [gemini.UserContent([gemini.Part(text=QUESTION), *images])]
    add = gemini.FunctionDeclaration(name="add", description="Adds.", parameters_json_schema=SCHEMA)
    config = gemini.GenerateContentConfig(
        system_instruction=SYSTEM,
        temperature=0.5,
        top_p=0.25,
        max_output_tokens=2000,
        stop_sequences=["END"],
        thinking_config=gemini.ThinkingConfig(include_thoughts=True, thinking_level=gemini.ThinkingLevel.LOW),
        tools=[gemini.Tool(function_declarations=[add])],
    )

    def send() -> list[gemini.GenerateContentResponse]:
        if stream:
            return list(client.models.generate_content_stream(model="m", contents=contents, config=config))
        return [client.models.generate_content(model="m", contents=contents, config=config)]

    chunks = send()
    parts = [part for chunk in chunks for part in chunk.parts or []]
    calls = [part.function_call for part in parts if part.function_call]
    results = [gemini.FunctionResponse(id=c.id, name=c.name, response={"output": f"sum {c.id}"}) for c in calls]
    contents.append(gemini.ModelContent([part for part in parts if not part.thought]))
    contents.append(gemini.UserContent([gemini.Part(function_response=result) for result in results]))
    send()
    usage = chunks[-1].usage_metadata
    assert usage
    return parsed(
        "".join(part.text or "" for part in parts if not part.thought),
        "".join(part.text or "" for part in parts if part.thought),
        [(c.id, c.name, c.args) for c in calls],
        usage.prompt_token_count,
        usage.cached_content_token_count,
        usage.candidates_token_count,
    )


def main() -> None:
    openai_client = openai.OpenAI(base_url=f"{SERVER}/v1", api_key=KEY)
    azure_client = openai.AzureOpenAI(azure_endpoint=SERVER, api_key=KEY, api_version="2025-01-01")
    anthropic_client = anthropic.Anthropic(base_url=SERVER, api_key=KEY)
    gemini_client = genai.Client(api_key=KEY, http_options=gemini.HttpOptions(base_url=SERVER))
    for suffix, stream in (("", False), ("-stream", True)):
        for name, reply in (
            ("chat", chat(openai_client, stream)),
            ("azure", chat(azure_client, stream)),
            ("responses", responses(openai_client, stream)),
            ("anthropic", messages(anthropic_client, stream)),
            ("gemini", generate_content(gemini_client, stream)),
        ):
            print(json.dumps({"Format": name + suffix, "Reply": reply}))


if __name__ == "__main__":
    main()
