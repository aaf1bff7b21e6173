"""The process that serves the board, the API, health checks and metrics, on a socket that its worker holds."""

import socket

from aiohttp import web

from streams.agents.child import run_as_child
from streams.agents.garbage import calm_the_collector
from streams.board.routes import add_routes
from streams.board.worker_status import LastWord
from streams.config import Settings
from streams.store.store import Store

MOST_REQUEST_BYTES = 256 << 10

_worker = LastWord()


def serve(job: str, settings: Settings, store: Store) -> None:
    number, _, notice = job.partition(" ")
    app = web.Application(client_max_size=MOST_REQUEST_BYTES)
    add_routes(app, settings, store, _worker, notice)
    calm_the_collector()
    # An access log would hold the tokens that come in addresses.
    web.run_app(
        app,
        sock=socket.socket(fileno=int(number)),
        backlog=1024,
        access_log=None,
        print=None,
        handle_signals=False,
    )


if __name__ == "__main__":
    run_as_child(serve, _worker.hear)
