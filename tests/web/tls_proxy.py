"""A reverse proxy as sites run one: it ends TLS, speaks to the worker under the worker's own name, and says so."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress

import aiohttp
from aiohttp import web

from infra.local_kafka import free_port

_OWN_HEADERS = {"host", "connection", "transfer-encoding", "accept-encoding"}


@contextmanager
def tls_proxy(upstream, certificate):
    """Yields its address."""

    def passed_on(headers):
        return [(name, value) for name, value in headers.items() if name.lower() not in _OWN_HEADERS]

    async def forward(request):
        headers = [*passed_on(request.headers), ("X-Forwarded-Proto", "https")]
        async with aiohttp.request(
            request.method,
            upstream + request.raw_path,
            headers=headers,
            data=await request.read(),
            allow_redirects=False,
        ) as reply:
            response = web.StreamResponse(status=reply.status, headers=passed_on(reply.headers))
            with suppress(ConnectionError):
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
            return response

    async def start():
        runner = web.ServerRunner(web.Server(forward, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=context).start()
        return runner

    async def stop():
        await runner.cleanup()
        for task in (streams := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*streams, return_exceptions=True)

    context, port, loop = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), free_port(), asyncio.new_event_loop()
    context.load_cert_chain(certificate)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"https://127.0.0.1:{port}"
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
