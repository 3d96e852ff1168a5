"""The `evalkit` command, as a new process each time."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

EVALKIT = [sys.executable, "-m", "evalkit"]


def _run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(" ".join(done.stderr.split())[-300:])


def bare_import():
    _run([sys.executable, "-c", "import evalkit"])


def evalkit(words):
    _run([*EVALKIT, *words])


def report(words):
    evalkit(["report", "--out", "report", *words])


def sweep(grid):
    Path("grid.yaml").write_text(grid)
    evalkit(["sweep", "grid.yaml", "--out", tempfile.mkdtemp(dir=".")])  # it would skip done runs


def lab():
    """Start the server on loopback, wait until it answers, and stop it at once."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    command = [*EVALKIT, "lab", "lessons", *options, "--ServerApp.port_retries=0"]
    own = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"]
    settings = os.environ | dict.fromkeys(own, str(Path("jupyter").resolve()))
    with subprocess.Popen(command, env=settings) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as link:
                    link.request("GET", "/api")
                    return f"HTTP {link.getresponse().status}"
                time.sleep(0.02)
        finally:
            server.kill()
    raise RuntimeError("The server stopped before it answered.")
