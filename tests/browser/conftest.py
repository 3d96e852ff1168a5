"""JupyterLab on loopback, started as a student starts it, and Chromium to drive it."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    settings = {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "EVALKIT_PROGRESS": "1",
    }
    command = [sys.executable, "-m", "evalkit", "lab", home / "lessons", *options, *offline]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/{{}}?reset&token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "The browser test needs chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        # Tall enough for a whole lesson, since JupyterLab draws only the cells in view.
        yield browser.new_page(viewport={"width": 1300, "height": 8000})
        browser.close()
