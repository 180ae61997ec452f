"""examples/lambda against a mock of Lambda's runtime API on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from tests.support import ONNXCC, ROOT, run, run_reference

INVOCATION = "/2018-06-01/runtime/invocation"


class RuntimeApi(BaseHTTPRequestHandler):
    """Hands out the server's payloads, every other one in chunks, and then fails."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        number = len(self.server.answers)
        if self.path != f"{INVOCATION}/next" or number == len(self.server.payloads):
            return self.send_error(500)
        body = self.server.payloads[number].encode()
        self.send_response(200)
        if number % 2:
            self.send_header("lambda-runtime-aws-request-id", f"request-{number}")
            self.send_header("Transfer-Encoding", "chunked")
            pieces = [body[start : start + 100] for start in range(0, len(body), 100)]
            body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
        else:
            self.send_header("Lambda-Runtime-Aws-Request-Id", f"request-{number}")
            self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answers.append((self.path, self.headers["Lambda-Runtime-Function-Error-Type"], body))
        self.send_response(202)
        self.send_header("Content-Length", 2)
        self.end_headers()
        self.wfile.write(b"{}")


def invoke(command, payloads):
    with HTTPServer(("127.0.0.1", 0), RuntimeApi) as server:
        server.payloads, server.answers = payloads, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            ended = run(
                *command, env={"AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}"}, status=1, timeout=120
            )
        finally:
            server.shutdown()
    assert "next: HTTP/1.1 500" in ended.stderr
    assert len(server.answers) == len(payloads)
    return server.answers


@pytest.fixture(scope="module", params=[("cc",), ("aarch64-linux-gnu-gcc", "qemu-aarch64")], ids=["host", "aarch64"])
def command(request, tmp_path_factory):
    (compiler, *runner), folder = request.param, tmp_path_factory.mktemp("lambda")
    settings = f"BUILD={folder}", f"CC={compiler}", f"ONNXCC={ONNXCC}", "CFLAGS=-O0 -Wall -Wextra -pedantic"
    assert not run("make", "-C", ROOT / "examples/lambda", *settings, env={"MAKEFLAGS": ""}).stderr
    assert "no dynamic section" in run("readelf", "--dynamic", folder / "bootstrap").stdout
    return *runner, folder / "bootstrap"


def test_images_are_classified(command):
    images = np.random.default_rng(0).random((4, 1, 1, 8, 8), np.float32) ** 3
    payloads = [json.dumps(image.ravel().tolist(), indent=number or None) for number, image in enumerate(images)]
    payloads[2] = payloads[2].rjust(6 << 20)
    for number, (path, error, body) in enumerate(invoke(command, payloads)):
        (expected,) = run_reference(ROOT / "models/digits.onnx", {"image": images[number]})
        assert (path, error) == (f"{INVOCATION}/request-{number}/response", None)
        assert body["digit"] == expected.argmax()
        np.testing.assert_allclose(body["probabilities"], expected[0], rtol=0, atol=1e-4 * expected.max())


def test_bad_requests_go_to_the_error_endpoint_and_the_function_goes_on(command):
    blank = [0] * 64
    values = {"image": blank}, [], blank[1:], [*blank, 0], *([odd, *blank[1:]] for odd in (2, -1, np.nan, "0", None))
    bad = ["", "[0,", json.dumps(blank) + "]", *map(json.dumps, values)]
    *failures, last = invoke(command, [*bad, json.dumps(blank)])
    for number, (path, error, body) in enumerate(failures):
        assert (path, error) == (f"{INVOCATION}/request-{number}/error", "Function.BadRequest")
        assert body == {"errorType": error, "errorMessage": "expected an array of 64 numbers from 0 to 1"}
    assert last[0].endswith("/response")


def test_it_says_what_it_needs_outside_lambda(command):
    assert "AWS_LAMBDA_RUNTIME_API" in run("env", "-u", "AWS_LAMBDA_RUNTIME_API", *command, status=1).stderr
