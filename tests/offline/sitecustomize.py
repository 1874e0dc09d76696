"""Refuse, and log, any attempt by this Python process to look up or reach a host other than this machine."""

import os
import sys


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else str(host or "")
    return host in ("", "localhost", "::1", "::", "0.0.0.0") or (host.startswith("127.") and host[-1].isdigit())


def refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_local(host):
        with open(os.environ["OUTSIDE_CONNECTIONS"], "a", encoding="utf-8") as log:  # noqa: PTH123
            log.write(f"{host}\n")
        raise ConnectionRefusedError(f"Tests are offline, and {host} is outside this machine.")


sys.addaudithook(refuse_outside)
