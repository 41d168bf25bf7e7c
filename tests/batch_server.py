"""A stand-in for OpenAI's files, batches and prompt cache, which keeps a bill. It shares no code with the product.

The shapes are those of openai-python's types. A token is a word, and prices are gpt-6-luna's for a million of them.
"""

import asyncio
import itertools
import json
import random
from collections import Counter

from aiohttp import web

from tests.fake_server import FakeServer, Fault, completion

INPUT, CACHED, WRITTEN, OUTPUT = 0.10, 0.01, 0.125, 0.50
SHORTEST_CACHED = 1024


class BillingServer(FakeServer):
    """A prefix can be read from the cache once the request that wrote it has been answered."""

    def __init__(self, script, delay=0.0):
        super().__init__(script, delay)
        self.bill, self.tokens, self.cache, self.read = 0.0, Counter(), set(), set()

    def settings(self, more="", model="gpt-6-luna", name="j"):
        place = f'provider = "openai"\nmodel = "{model}"\nurls = ["{self.url}"]\napi_key_env = "TEST_KEY"'
        return f"[judges.{name}]\n{place}\nengine_args = {{ backoff = 0.01, attempts = 3 }}\n{more}\n"

    @property
    def uncached_bill(self):
        return (INPUT * self.tokens["prompt"] + OUTPUT * self.tokens["completion"]) / 1e6

    async def _complete(self, request):
        self.requests.append(body := await request.json())
        status, answer, written = self.answer(body, 1)
        await asyncio.sleep(self.delay)
        self.cache.update(written)
        return web.json_response(answer, status=status)

    def answer(self, body, factor):
        """Return the status, the body, and the prefixes that it writes."""
        messages, prefixes, seen = [], [], ""
        for message in body["messages"]:
            blocks = [{"text": text}] if isinstance(text := message["content"], str) else text
            for block in blocks:
                seen += f"{block['text']} "
                prefixes += [seen] if "prompt_cache_breakpoint" in block else []
            messages.append(message | {"content": "".join(block["text"] for block in blocks)})
        assert len(prefixes) <= 4
        prefixes += [] if body.get("prompt_cache_options") == {"mode": "explicit"} else [seen]
        if isinstance(reply := self.script(plain := body | {"messages": messages}), Fault):
            return reply.status, {"error": {"message": reply.text}}, []
        sizes = {prefix: size for prefix in prefixes if (size := len(prefix.split())) >= SHORTEST_CACHED}
        self.read.update(hits := sizes.keys() & self.cache)
        cached = max(map(sizes.get, hits), default=0)
        written, answer = max(sizes.values(), default=0) - cached, completion(plain, reply)
        prompt, output = answer["usage"].values()
        answer["usage"]["prompt_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": written}
        self.tokens += Counter(prompt=prompt, completion=output, cached=cached, written=written)
        cost = INPUT * (prompt - cached - written) + CACHED * cached + WRITTEN * written + OUTPUT * output
        self.bill += factor * cost / 1e6
        return 200, answer, list(sizes)


class BatchServer(BillingServer):
    """A batch ends when `end` is called, or with `ends_at_once` when it is first asked about.

    `fates` gives the status of each that ends, and the share of its requests that are run. `hook(step)` is called
    before and after each step's work, and may return a Fault.
    """

    def __init__(self, script, ends_at_once=True):
        super().__init__(script)
        self.ends_at_once, self.fates, self.hook, self.queue_limit = ends_at_once, iter(()), lambda step: None, None
        self.files, self.names, self.batches, self.run, self._numbers = {}, {}, {}, [], itertools.count(1)

    def routes(self):
        steps = {
            "upload": (web.post, "/files"),
            "list_files": (web.get, "/files"),
            "download": (web.get, "/files/{id}/content"),
            "delete": (web.delete, "/files/{id}"),
            "create": (web.post, "/batches"),
            "list_batches": (web.get, "/batches"),
            "retrieve": (web.get, "/batches/{id}"),
        }
        return super().routes() + [route(self.path + path, self._hooked(step)) for step, (route, path) in steps.items()]

    def _hooked(self, step):
        async def handle(request):
            given = await (request.post() if step == "upload" else request.json() if step == "create" else _nothing())
            fault = self.hook(f"before {step}")
            try:
                answer = fault or getattr(self, f"_{step}")(given or request.match_info.get("id") or request.query)
            except KeyError:
                answer = Fault(404, "No such object.")
            answer = fault or self.hook(f"after {step}") or answer
            if isinstance(answer, Fault):
                return web.json_response({"error": {"message": answer.text}}, status=answer.status)
            return web.Response(body=answer) if isinstance(answer, bytes) else web.json_response(answer)

        return handle

    def _store(self, content, name):
        self.files[file_id := f"file-{next(self._numbers)}"] = content
        self.names[file_id] = name
        return file_id

    def _file(self, file_id):
        size = {"bytes": len(self.files[file_id]), "created_at": 1, "purpose": "batch", "status": "processed"}
        return {"id": file_id, "object": "file", "filename": self.names[file_id]} | size

    def _upload(self, form):
        assert form["purpose"] == "batch"
        return self._file(self._store(form["file"].file.read(), form["file"].filename))

    def _list_files(self, query):
        return _page([self._file(file_id) for file_id in self.files], query)

    def _download(self, file_id):
        return self.files[file_id]

    def _delete(self, file_id):
        del self.files[file_id]
        return {"id": file_id, "object": "file", "deleted": True}

    def _create(self, body):
        lines = [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
        queued = len(lines) + sum(len(b["lines"]) for b in self.batches.values() if b["status"] == "in_progress")
        batch = body | {"id": f"batch_{next(self._numbers)}", "object": "batch", "created_at": 1, "lines": lines}
        self.batches[batch["id"]] = batch = batch | {"status": "in_progress"}
        if self.queue_limit and queued > self.queue_limit:
            error = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
            batch |= {"status": "failed", "errors": {"object": "list", "data": [error]}}
        return _shown(batch) | {"status": "validating"}

    def _list_batches(self, query):
        return _page([_shown(batch) for batch in reversed(self.batches.values())], query)

    def _retrieve(self, batch_id):
        if self.ends_at_once:
            self._end(self.batches[batch_id])
        return _shown(self.batches[batch_id])

    def end(self):
        for batch in self.batches.values():
            self._end(batch)

    def _end(self, batch):
        if batch["status"] != "in_progress":
            return
        batch["status"], share = next(self.fates, ("completed", 1))
        lines = random.Random(0).sample(batch["lines"], len(batch["lines"]))
        files = {"output": [], "error": []}
        for place, line in enumerate(lines):
            result = {"id": f"batch_req_{place}", "custom_id": line["custom_id"], "response": None, "error": None}
            if place < share * len(lines):
                status, body, _ = self.answer(line["body"], 0.5)
                self.run += [line] if status == 200 else []
                response = {"status_code": status, "request_id": "req", "body": body}
                files["output" if status == 200 else "error"].append(result | {"response": response})
            elif batch["status"] != "failed":
                files["error"].append(result | {"error": {"code": f"batch_{batch['status']}", "message": "Not run."}})
        for name, results in files.items():
            content = "".join(json.dumps(result) + "\n" for result in results).encode()
            batch[f"{name}_file_id"] = self._store(content, f"{name}.jsonl") if results else None
        if batch["status"] == "failed":
            batch["errors"] = {"object": "list", "data": [{"code": "server_error", "message": "It broke."}]}


async def _nothing():
    return None


def _shown(batch):
    return {name: value for name, value in batch.items() if name != "lines"}


def _page(entries, query):
    """Pages are short, so that a client must turn them."""
    start = [entry["id"] for entry in entries].index(query["after"]) + 1 if "after" in query else 0
    return {"object": "list", "data": entries[start : start + 2], "has_more": bool(entries[start + 2 :])}
