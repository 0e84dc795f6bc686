"""uvicorn's HTTP protocol, with the limits that it lacks.

This leans on uvicorn's internals, so pyproject.toml gives uvicorn an upper bound.
"""

import re
from http import HTTPStatus
from math import inf
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.http.problems import MEDIA_TYPE, Problem

MOST_HEAD_BYTES = 2**15  # the URL and the headers
PIECE_BYTES = 2**14  # that the parser gets between two looks at the limits
ARRIVAL_SECONDS = 15  # for a request to arrive whole, and for a client to take its response
MOST_IGNORED_BYTES = 2**20  # after a refusal
MOST_PIPELINED = 16
MOST_CONNECTIONS = 5000
# The parser would drop the body of a request that offers to upgrade, as Java's client does.
_UPGRADE = re.compile(rb"(?i)\r\nupgrade:[^\r]*")


class GuardedProtocol(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._head: bytes | None = b""  # so far; None once the parser has this request
        self._framing = 0  # bytes of this request that are not its body
        self._is_refused = False
        self._due, self._write_due = self.loop.time() + ARRIVAL_SECONDS, inf
        self._watch = self.loop.call_later(ARRIVAL_SECONDS, self._check_time)
        if len(self.connections) > MOST_CONNECTIONS:  # one that is not being served makes room
            others = (
                c for c in self.connections if c is not self and isinstance(c, GuardedProtocol)
            )
            next(
                (c for c in others if c._due < inf or c.timeout_keep_alive_task), self
            ).transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            self._framing += len(data)
            return self.transport.abort() if self._framing > MOST_IGNORED_BYTES else None
        if self._head is not None:
            data, self._due = self._head + data, min(self._due, self.loop.time() + ARRIVAL_SECONDS)
            end = data.find(b"\r\n\r\n", max(0, len(self._head) - 3), MOST_HEAD_BYTES)
            if end < 0:
                self._head = data
                return self._refuse_head() if len(data) >= MOST_HEAD_BYTES else None
            if b"\nupgrade:" in data[:end].lower():
                data = _UPGRADE.sub(b"", data[:end]) + data[end:]
            self._head = None
        for start in range(0, len(data), PIECE_BYTES):
            piece = data[start : start + PIECE_BYTES]
            self._framing += len(piece)
            super().data_received(piece)
            if self.transport.is_closing():
                break
            if len(self.pipeline) > MOST_PIPELINED:
                return self.transport.abort()
            if self._framing > MOST_HEAD_BYTES + PIECE_BYTES:  # a pipelined head, or trailers
                return self._refuse_head()
        return None

    def on_message_begin(self) -> None:
        if self._head is not None:  # it came behind another request
            self._head, self._due = None, self.loop.time() + ARRIVAL_SECONDS
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._framing -= len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head, self._framing, self._due = b"", 0, inf
        super().on_message_complete()

    def pause_writing(self) -> None:
        self._write_due = self.loop.time() + ARRIVAL_SECONDS
        super().pause_writing()

    def resume_writing(self) -> None:
        self._write_due = inf
        super().resume_writing()

    def _check_time(self) -> None:
        now = self.loop.time()
        if now >= self._write_due or self._is_refused or self.transport.is_closing():
            self.transport.abort()
        elif now >= self._due and self._head == b"":
            self.transport.close()
        elif now >= self._due:
            self._refuse(408, "too_slow", f"A request must arrive within {ARRIVAL_SECONDS} s.")
        wait = min(max(min(self._due, self._write_due) - now, 1), ARRIVAL_SECONDS)
        self._watch = self.loop.call_later(wait, self._check_time)

    def _refuse_head(self) -> None:
        self._refuse(431, "headers_too_large", "The URL and the headers are over 32 KiB together.")

    def _refuse(self, status: int, code: str, detail: str) -> None:
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True  # so that the application sends nothing after this
        body = Problem(status, code, detail).document.model_dump_json()
        self.transport.write(
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {MEDIA_TYPE}\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        # Closing while the client still sends would reset the connection before it read this.
        self._is_refused = True
        self.transport.write_eof()
