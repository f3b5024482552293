"""Grades answers one at a time, through `steelyard serve`."""

import asyncio
import base64
import os
import urllib.parse
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from steelyard import _eval, _http
from steelyard._binary import UsageError
from steelyard._server import Server


@dataclass(frozen=True)
class Evidence:
    """A text or a PNG picture that explains a verdict."""

    name: str
    text: str = ""
    image: bytes | None = None


@dataclass(frozen=True)
class Verdict:
    """The grade of one response. Its value is the reward, from 0 to 1, or None if the outcome is "error"."""

    outcome: str
    value: float | None
    cause: str
    explanation: str
    sealed: bool
    evidence: tuple[Evidence, ...] = ()


class Grader:
    """Grades responses to one benchmark's problems, from any thread or event loop.

    With a url it uses that service. Otherwise it starts its own, which ends with `close` or with this process.
    The options are the flags of `steelyard serve`, with underscores: data=..., sealed_only=True, exec_timeout=20.
    """

    def __init__(
        self,
        benchmark: _eval.TaskLike | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        params: Mapping[str, object] | None = None,
        **options: object,
    ) -> None:
        if isinstance(benchmark, str) and benchmark.startswith(("http://", "https://")) and url is None:
            benchmark, url = None, benchmark
        task = _eval.Task("") if benchmark is None else _eval._resolve(benchmark)
        flags = {"data": task.data, "param": {**task.params, **(params or {})}, **options}
        words = [word for option, value in flags.items() for word in _eval._flags(option, value)]
        self._closed = False
        self._server: Server | None = None
        if url is not None:
            if words:
                raise UsageError(f"the service at url has its own settings; give {words[0]} to steelyard serve")
            self._benchmark, token = task.name, token or os.environ.get("STEELYARD_SERVE_TOKEN")
            self._client = _http.Client(url, token, lambda: None)
        elif not task.name or token is not None:
            raise UsageError("name a benchmark to start a grader, or give the url and any token of a service")
        else:
            self._benchmark, self._server = "", Server([*words, "--", task.name])
            self._client = _http.Client(self._server.url, self._server.token, self._server.ended)

    @property
    def url(self) -> str:
        return self._client.url

    @property
    def token(self) -> str:
        return self._client.token

    def grade(self, id: str | int, response: str, *, evidence: bool = False) -> Verdict:
        """Grade a model's whole reply to the problem of that id."""
        return self.grade_many([(id, response)], evidence=evidence)[0]

    def grade_many(self, pairs: Iterable[tuple[str | int, str]], *, evidence: bool = False) -> list[Verdict]:
        """Grade pairs of id and response side by side, and return their verdicts in order."""
        return _http.wait(self._grade(self._requests(pairs, evidence)))

    async def agrade(self, id: str | int, response: str, *, evidence: bool = False) -> Verdict:
        """`grade`, for asyncio. Cancelling it stops the answer's program."""
        return (await self.agrade_many([(id, response)], evidence=evidence))[0]

    async def agrade_many(self, pairs: Iterable[tuple[str | int, str]], *, evidence: bool = False) -> list[Verdict]:
        """`grade_many`, for asyncio."""
        return await asyncio.wrap_future(_http.start(self._grade(self._requests(pairs, evidence))))

    def prompts(self) -> list[dict[str, Any]]:
        """Return a row for each problem, with `id`, `prompt` (chat messages), `benchmark`, `groups` and `sealed`."""
        self._check_open()
        path = "/v1/prompts?" + urllib.parse.urlencode({"benchmark": self._benchmark})
        rows = _http.wait(self._client.call(path))
        if broken := [row for row in rows if "error" in row]:
            warnings.warn(f"left out {len(broken)} problems that have no prompt: {broken[0]['error']}", stacklevel=2)
        return [row for row in rows if "error" not in row]

    def close(self) -> None:
        """End the server, if this grader started it."""
        self._closed = True
        if self._server:
            self._server.close()

    def __enter__(self) -> "Grader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Grader":
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy in another process uses the same service."""
        return _connect, (self._benchmark, self.url, self.token)

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError("the grader is closed")

    def _requests(self, pairs: Iterable[tuple[str | int, str]], evidence: bool) -> list[dict[str, object]]:
        self._check_open()
        return [
            {"benchmark": self._benchmark, "id": str(id), "response": response, "evidence": evidence}
            for id, response in pairs
        ]

    async def _grade(self, requests: Sequence[Mapping[str, object]]) -> list[Verdict]:
        # Each goes alone, so that a load balancer can spread them, and they fit any queue.
        calls = [asyncio.ensure_future(self._client.call("/v1/grade", request)) for request in requests]
        try:
            return [_verdict(answer) for answer in await asyncio.gather(*calls)]
        finally:
            for call in calls:
                call.cancel()


def _connect(benchmark: str, url: str, token: str) -> Grader:
    return Grader(benchmark, url=url, token=token)


def _verdict(answer: Mapping[str, Any]) -> Verdict:
    evidence = tuple(
        Evidence(piece["name"], piece.get("text", ""), base64.b64decode(piece.get("image", "")) or None)
        for piece in answer.get("evidence", ())
    )
    value = None if answer["value"] is None else float(answer["value"])
    return Verdict(answer["outcome"], value, answer["cause"], answer["explanation"], answer["sealed"], evidence)
