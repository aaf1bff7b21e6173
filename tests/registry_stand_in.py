"""A Schema Registry's HTTP API on loopback, for the passwords, certificates and failures that tests need."""

import json
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class RegistryStandIn:
    """Each schema is the only version of its subject. Set `reply` to a status and a body to answer all with it."""

    def __init__(self, login=None, issuer=None):
        self.schemas, self.subjects, self.asked, self.reply = {}, {}, [], None
        self._authorization = login and f"Basic {b64encode(login.encode()).decode()}"
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body = stand_in._answer(self.path, self.headers, sent)
                self.send_response(status)
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if issuer:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=issuer.ca)
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(issuer.server)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if issuer else ''}://127.0.0.1:{self._server.server_port}"

    def add(self, schema, subject="", **more):
        """Returns the header of its records."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        self.schemas[number := len(self.schemas) + 1] = {"schema": text, **more}
        self.subjects[subject] = number
        return b"\0" + number.to_bytes(4)

    def _answer(self, path, headers, sent):
        self.asked.append(path)
        if self.reply:
            return self.reply
        if self._authorization and headers["Authorization"] != self._authorization:
            return 401, {"error_code": 401, "message": f"Refused {headers['Authorization']}"}
        match list(map(unquote, urlsplit(path).path.split("/")[1:])):
            case ["schemas", "types"]:
                return 200, ["AVRO", "JSON", "PROTOBUF"]
            case ["schemas", "ids", number] if int(number) in self.schemas:
                return 200, self.schemas[int(number)]
            case ["subjects", subject, *_] if sent or subject in self.subjects:
                if sent:
                    self.add(subject=subject, **json.loads(sent))
                number = self.subjects[subject]
                return 200, self.schemas[number] | {"id": number, "subject": subject, "version": 1}
        return 404, {"error_code": 40403, "message": "Schema not found"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
