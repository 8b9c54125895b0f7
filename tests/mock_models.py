"""A language model on loopback that speaks each provider's protocol and records its requests."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_numbers = itertools.count()


def tool_names(body):
    """Each tool that a request offers, with its namespace if it has one."""
    tools = body.get("tools") or body.get("toolConfig", {}).get("tools", ())
    # For its newer models, Codex lists them among the messages.
    added = [tool for item in body.get("input", ()) for tool in item.get("tools", ())]
    for tool in (*tools, *added):
        inner = tool.get("tools", tool.get("functionDeclarations"))
        if inner is None:
            yield (tool.get("function") or tool.get("toolSpec") or tool).get("name", ""), None
        else:
            yield from ((each.get("name", ""), tool.get("name")) for each in inner)


def _anthropic(body, text, call):
    key = f"id_{next(_numbers)}"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {
        "id": key,
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "usage": usage,
    }
    block = {"type": "text", "text": text}
    empty, delta = block | {"text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": key, "name": call[0], "input": call[2]}
        empty = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    if not body.get("stream"):
        return head | stop | {"content": [block]}
    return [
        {"type": "message_start", "message": head | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(body, text, call):
    key = f"id_{next(_numbers)}"
    said = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "id": key, "content": said}
    if call:
        item = {"type": "function_call", "call_id": key, "name": call[0]}
        item |= {"arguments": json.dumps(call[2])} | ({"namespace": call[1]} if call[1] else {})
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key}},
    ]


def _gemini(body, text, call):
    part = {"functionCall": {"name": call[0], "args": call[2]}} if call else {"text": text}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _chat(body, text, call):
    key, message = f"id_{next(_numbers)}", {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[2])}
        calls = [{"index": 0, "id": key, "type": "function", "function": function}]
        message = {"role": "assistant", "tool_calls": calls}
    last = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    if body.get("stream"):
        return [{"choices": [{"index": 0, "delta": message}]}, {"choices": [last | {"delta": {}}]}]
    head = {"id": key, "object": "chat.completion", "created": 1, "model": body["model"]}
    return head | {"choices": [last | {"message": message}]}


def _bedrock(body, text, call):
    part = (
        {"toolUse": {"toolUseId": "t", "name": call[0], "input": call[2]}}
        if call
        else {"text": text}
    )
    return {
        "output": {"message": {"role": "assistant", "content": [part]}},
        "stopReason": "tool_use" if call else "end_turn",
        "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
        "metrics": {"latencyMs": 1},
    }


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "generatecontent": _gemini,
    "/chat/completions": _chat,
    "/converse": _bedrock,
}


class MockModel:
    """It makes the `calls`, each the end of a tool's name and its arguments, then says `text`."""

    def __init__(self, text="done", calls=(), status=200):
        self.text, self.calls, self.status = text, list(calls), status
        self.requests, self.headers = [], []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                mock.headers.append(str(self.headers))
                kind, reply = mock.answer(self.path.lower(), body)
                self.send_response(mock.status)
                self.send_header("content-type", kind)
                self.send_header("content-length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, path, body):
        self.requests.append(json.dumps(body, ensure_ascii=False))
        protocol = next((each for name, each in _PROTOCOLS.items() if name in path), None)
        if not protocol or self.status != 200:
            return "application/json", b'{"error": {"message": "refused"}}'
        wanted = self.calls[0][0] if self.calls else "\0"
        matching = (each for each in tool_names(body) if f"_{each[0]}".endswith(f"_{wanted}"))
        offered = min(matching, key=lambda each: len(each[0]), default=None)
        reply = protocol(body, self.text, offered and (*offered, self.calls.pop(0)[1]))
        if isinstance(reply, dict) and "alt=sse" not in path:
            return "application/json", json.dumps(reply).encode()
        events = reply if isinstance(reply, list) else [reply]
        lines = [f"event: {e['type']}\n" if "type" in e else "" for e in events]
        stream = "".join(
            f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(lines, events, strict=True)
        )
        return "text/event-stream", (stream + "data: [DONE]\n\n" * (protocol is _chat)).encode()
