"""A loopback relay in front of a test's Redis, which loses the replies to chosen commits."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class LossyLink:
    def __init__(self, redis_url, needles):
        """For each needle, the first transaction that holds it is applied, and then its connection is cut."""
        self.needles, self._redis = set(needles), ("127.0.0.1", urlsplit(redis_url).port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._server.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._server.accept()[0], socket.create_connection(self._redis), threading.Event()
                for way in (self._requests, self._replies):
                    threading.Thread(target=way, args=ends, daemon=True).start()

    def _requests(self, client, redis, deaf):
        transaction = b""
        with suppress(OSError), client, redis:
            while data := client.recv(1 << 20):
                transaction = data if b"\r\nMULTI\r\n" in data else transaction + data
                if transaction.endswith(b"\r\nEXEC\r\n"):
                    if found := {needle for needle in tuple(self.needles) if needle in transaction}:
                        self.needles -= found
                        deaf.set()
                    transaction = b""
                redis.sendall(data)
                if deaf.is_set():
                    time.sleep(1)
                    return

    def _replies(self, client, redis, deaf):
        with suppress(OSError):
            while data := redis.recv(1 << 20):
                if not deaf.is_set():
                    client.sendall(data)
