"""A learner's first minutes in a real browser: `course lab`, lesson 00, and a ticket of their own."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def ask(server, path, body=None):
    request = Request(server["url"] + path, body, {"Authorization": f"token {server['token']}"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return json.loads(response.read() or "null")


@pytest.fixture
def server(tmp_path):
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
    settings = {**os.environ, **{name: str(tmp_path / name) for name in folders}}
    del settings["COURSE_HOME"]
    options = ["--no-browser", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"]
    process = subprocess.Popen([sys.executable, "-m", "course", "lab", "--", *options], cwd=tmp_path, env=settings)
    found, deadline = None, time.monotonic() + 120
    try:
        while not found:
            assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
            with suppress(StopIteration, ValueError):
                found = json.loads(next((tmp_path / folders[0]).glob("jpserver-*.json")).read_bytes())
        yield found
        ask(found, "api/shutdown", b"")
        process.wait(60)
    finally:
        if process.poll() is None:
            import psutil

            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                each.kill()


def test_the_first_lesson_opens_runs_and_takes_a_ticket(server, tmp_path):
    """conftest.py fails this test if the server or its kernel so much as looks up an outside host."""
    from playwright.sync_api import sync_playwright

    hosts = set()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.set_viewport_size({"width": 1200, "height": 12_000})  # JupyterLab draws only the cells that are in view.
        page.set_default_timeout(120_000)
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(f"{server['url']}?token={server['token']}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        assert page.evaluate("jupyterapp.shell.currentWidget.context.path") == "00_start_here.ipynb"
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("Once needs_manager passes its check").wait_for()
        assert page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count() == 0

        panel = page.locator(".widget-vbox", has=page.get_by_role("button", name="Send"))
        panel.locator("textarea").fill("C-102 here. <b>Our sync jobs</b> are late.")
        panel.get_by_role("button", name="Send").click()
        panel.get_by_text("cites").wait_for()
        assert "INC-42" in panel.inner_text() and "<b>Our sync jobs</b>" in panel.inner_text()
        panel.get_by_label("status_down").check()
        panel.get_by_role("button", name="Send").click()
        panel.get_by_text("Escalate", exact=True).wait_for()
        assert page.get_by_text("Jupyter news").count() == 0

        page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        page.evaluate("jupyterapp.shell.currentWidget.context.revert()")
        page.get_by_text("These outputs were saved earlier.").wait_for()
        page.get_by_text("[Run this cell in JupyterLab to type a ticket").wait_for()

    assert hosts - {None} == {"127.0.0.1"}
    assert (tmp_path / "my-course" / ".course" / "progress.jsonl").is_file()
    # A browser asks for these only later, or when a panel is opened.
    assert ask(server, "lab/api/news") == {"news": []}
    assert ask(server, "lab/api/update") == {"notification": None}
    assert all(each["installed"] for each in ask(server, "lab/api/extensions?query=a"))
