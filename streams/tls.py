"""The certificates that the settings name, and what to say when TLS fails."""

import ssl

from streams.config.service import Secured
from streams.errors import UserError


def tls_context(section: Secured, name: str) -> ssl.SSLContext:
    """Also the check of the files, for libraries that read them themselves. `name` is the section's."""
    for setting in ("ca_file", "cert_file", "key_file"):
        try:
            if path := getattr(section, setting):
                path.open("rb").close()
        except OSError as error:
            raise UserError(f"{name}.{setting}, {path}: {error.strerror}. Check the path.") from None
    try:
        context = ssl.create_default_context(cafile=section.ca_file)
    except ssl.SSLError:
        raise UserError(
            f"{name}.ca_file, {section.ca_file}, holds no certificate in PEM. Convert it with keytool or openssl."
        ) from None
    try:
        if section.cert_file:  # given no password, OpenSSL would ask for one at the terminal
            password = section.key_password.get_secret_value() if section.key_password else ""
            context.load_cert_chain(section.cert_file, section.key_file, lambda: password)
    except ssl.SSLError:
        raise UserError(
            f"{name}.cert_file and its key cannot be loaded. "
            f"See that both are PEM and belong together, and check {name}.key_password."
        ) from None
    return context


def tls_trouble(complaint: str, where: str, name: str) -> str | None:
    """The cause and the fix, if a client's complaint holds one of OpenSSL's about certificates."""
    said = complaint.lower()
    if "certificate verify failed" in said:
        return (
            f"{where} has a certificate that is untrusted, out of date, or for another host name. "
            f"Set {name}.ca_file to its issuer's, and use a name that it lists."
        )
    if any(
        f"alert {alert}" in said
        for alert in ("certificate", "bad certificate", "unknown ca", "decrypt error")
    ):
        return f"{where} wants a client certificate that it trusts. Set {name}.cert_file and {name}.key_file."
    return None
