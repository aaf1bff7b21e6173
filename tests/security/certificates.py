"""Issuers and their certificates, made with openssl."""

import subprocess

KEY_PASSWORD = "opens-the-key-5c1e"
NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 2"


class Issuer:
    """Of a server on 127.0.0.1, whose file has its key too, and of a client whose key is encrypted."""

    def __init__(self, folder):
        self._folder = folder
        self.ca, self.server = folder / "ca.pem", folder / "server-with-key.pem"
        self.client, self.client_key = folder / "client.pem", folder / "client.key"
        self._make("ca", "-nodes -addext keyUsage=keyCertSign")
        issued = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
        self._make("server", f"{issued} -nodes -addext subjectAltName=IP:127.0.0.1")
        self._make("client", f"{issued} -passout pass:{KEY_PASSWORD}")
        self.server.write_text((folder / "server.key").read_text() + (folder / "server.pem").read_text())

    def _make(self, name, options):
        files = f"-subj /CN={name}-{self._folder.name} -keyout {name}.key -out {name}.pem"
        command = f"openssl req -x509 {NEW_KEY} {files} {options}"
        subprocess.run(command.split(), cwd=self._folder, check=True, capture_output=True)

    @property
    def as_client(self):
        return {"cert_file": self.client, "key_file": self.client_key, "key_password": KEY_PASSWORD}
