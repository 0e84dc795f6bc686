"""`python -m benchmarks.without PART serve ...`: the service, less one of its own layers."""

import sys

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.http import fast_path, protocol
from easerve.cli import main

PARTS = {
    "fast-path": (fast_path, "FastPath", lambda app, *_: app),
    "protocol": (protocol, "GuardedProtocol", HttpToolsProtocol),
}

if __name__ == "__main__":
    setattr(*PARTS[sys.argv.pop(1)])
    main()
