"""A tiny checkout service and the payments service that it calls, both on loopback. Their work is sleeping."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from typing import Any
from urllib.request import Request, urlopen

from opentelemetry.propagate import extract, inject
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ParentBased, TraceIdRatioBased
from opentelemetry.trace import SpanKind, Tracer, get_current_span
from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest

SAMPLED = 0.1  # The share of requests that are traced.
SLOW_SECONDS = 0.45  # A traced request that takes longer is logged.


class Pool:
    """SQLite connections. A request that finds none free waits its turn."""

    def __init__(self, size: int) -> None:
        self.size, self.waiting = size, list[Queue[sqlite3.Connection]]()
        self.lock, self.free = (
            threading.Lock(),
            [sqlite3.connect(":memory:", check_same_thread=False) for _ in range(size)],
        )
        for connection in self.free:
            connection.create_function("pause", 1, time.sleep)
            connection.executescript("CREATE TABLE orders (total); INSERT INTO orders VALUES (42)")

    @contextmanager
    def connection(self, tracer: Tracer) -> Iterator[sqlite3.Connection]:
        turn = Queue[sqlite3.Connection]()
        with tracer.start_as_current_span("db.pool.acquire"):
            with self.lock:
                if self.free:
                    turn.put(self.free.pop())
                else:
                    self.waiting.append(turn)
            connection = turn.get()
        try:
            yield connection
        finally:
            with self.lock:
                if self.waiting:
                    self.waiting.pop(0).put(connection)
                else:
                    self.free.append(connection)


class Shop:
    """A fault is a change to `delays`, or a release with a smaller pool."""

    def __init__(self) -> None:
        self.delays = {"price": 0.02, "query": 0.15, "payments": 0.06}
        self.logs: list[dict[str, Any]] = []
        self.releases: list[dict[str, Any]] = []
        self.release("1.4.0", pool_size=10, banner="spring")
        self.exporter, self.registry = InMemorySpanExporter(), CollectorRegistry()
        self.tracer, self.payments_tracer = self._tracer("checkout"), self._tracer("payments")
        buckets = [round(0.1 * 1.1**n, 3) for n in range(45)]
        self.duration = Histogram("http_server_request_duration_seconds", "", buckets=buckets, registry=self.registry)
        Gauge("db_client_connection_max", "", registry=self.registry).set_function(lambda: self.pool.size)
        pending = Gauge("db_client_connection_pending_requests", "", registry=self.registry)
        pending.set_function(lambda: len(self.pool.waiting))
        self.payments, self.address = _serve(self._charge), _serve(self._handle)

    def release(self, version: str, **settings: Any) -> None:
        self.pool = Pool(settings["pool_size"])
        self.releases.append({"version": version, "time": time.time(), "settings": settings})
        self.log("info", f"Started version {version}")
        self.log("info", "You are now connected to database orders")

    def log(self, level: str, message: str) -> None:
        self.logs.append({"time": time.time(), "level": level, "service": "checkout", "message": message})

    def _tracer(self, service: str) -> Tracer:
        provider = TracerProvider(ParentBased(TraceIdRatioBased(SAMPLED)), Resource({"service.name": service}))
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        return provider.get_tracer(service)

    def _handle(self, path: str, headers: dict[str, str]) -> bytes:
        if path == "/metrics":
            return generate_latest(self.registry)
        span, began = self.tracer.start_as_current_span, time.perf_counter()
        with self.duration.time(), span("POST /checkout", kind=SpanKind.SERVER):
            with span("price_cart"):
                time.sleep(self.delays["price"])
                if coupon := headers.get("coupon"):  # This is how a stranger's words get into a log.
                    self.log("warning", f"Unknown coupon: {coupon}")
            with (
                self.pool.connection(self.tracer) as connection,
                span("SELECT orders", kind=SpanKind.CLIENT, attributes={"db.system.name": "sqlite"}),
            ):
                connection.execute("SELECT total, pause(?) FROM orders", [self.delays["query"]]).fetchall()
            with span("POST payments", kind=SpanKind.CLIENT, attributes={"peer.service": "payments"}):
                carried: dict[str, str] = {}
                inject(carried)
                post(f"http://{self.payments}/charge", carried)
            if (took := time.perf_counter() - began) > SLOW_SECONDS and get_current_span().is_recording():
                self.log("warning", f"Slow request: POST /checkout took {took * 1000:.0f} ms")
        return b"ok"

    def _charge(self, path: str, headers: dict[str, str]) -> bytes:
        with self.payments_tracer.start_as_current_span(f"POST {path}", extract(headers), SpanKind.SERVER):
            time.sleep(self.delays["payments"])
        return b"ok"


def post(url: str, headers: dict[str, str]) -> None:
    with urlopen(Request(url, b"", headers), timeout=30) as response:
        response.read()


def _serve(handle: Callable[[str, dict[str, str]], bytes]) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = handle(self.path, {name.lower(): value for name, value in self.headers.items()})
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            """The service keeps its own log."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # A dropped connection is retried after a second, which would look like a fault.

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"
