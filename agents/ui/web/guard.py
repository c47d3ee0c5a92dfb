"""Refuses requests that do not come from our own page, or that are too large to be from it."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_BODY_BYTES = 4_000_000  # a file of ten thousand game records

# Any port, so that a forwarded one works. Another name would be a DNS rebinding attack.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)


async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    headers = request.headers
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        return refusal(403, "this server answers only as 127.0.0.1 or localhost")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "this server answers only its own page")
    if "transfer-encoding" in headers:
        return refusal(411, "a request must state its length")
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return refusal(413, f"the limit is {MAX_BODY_BYTES // 1_000_000} MB")
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response
