"""Headless Chromium, driven through the DevTools protocol on a pair of pipes. It can reach only this machine."""

import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

# The sandbox cannot start as root, nor in most containers. The only page is ours.
FLAGS = [
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions"),
    *("--disable-breakpad", "--disable-domain-reliability", "--metrics-recording-only", "--no-pings"),
    *("--no-first-run", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]
PATIENCE = 120


class Page:
    def __init__(self, browser):
        self.browser, self.session, self.number, self.unread = browser, {}, 0, b""
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)

    def send(self, method, **parameters):
        self.number += 1
        message = {"id": self.number, "method": method, "params": parameters, **self.session}
        self.browser.stdin.write(json.dumps(message).encode() + b"\0")
        self.browser.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                more = self.browser.stdout.read1()
                assert more, "Chromium ended"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            if (reply := json.loads(text)).get("id") == self.number:
                assert "result" in reply, reply
                return reply["result"]

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, expression):
        while not (value := self.evaluate(expression)):
            time.sleep(0.05)
        return value

    def drag(self, points):
        kinds = ["mousePressed", *["mouseMoved"] * (len(points) - 1), "mouseReleased"]
        for kind, (x, y) in zip(kinds, [*points, points[-1]], strict=True):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)


@contextmanager
def opened(site, home):
    """The folder's index.html, served on loopback. The page's `served` lists the files that were asked for."""
    served = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            served.append(self.path)

    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS, f"--user-data-dir={home}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server,
        subprocess.Popen(command, env=os.environ | {"HOME": str(home)}, **pipes) as browser,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        watchdog = threading.Timer(PATIENCE, browser.kill)
        watchdog.start()
        try:
            page = Page(browser)
            page.served = served
            page.send("Page.navigate", url=f"http://127.0.0.1:{server.server_port}/index.html")
            yield page
        finally:
            watchdog.cancel()
            browser.terminate()
            server.shutdown()
