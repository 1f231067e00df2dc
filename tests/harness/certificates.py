"""A certificate authority for tests."""

import datetime
import ipaddress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    """Writes NAME.pem for itself, and NAME.pem and NAME.key for each certificate that it issues."""

    def __init__(self, directory: Path, name: str = "ca") -> None:
        self.directory = directory
        self.name = name
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.pem = self._sign(name, self.key, x509.BasicConstraints(True, None), days=1)

    def issue(self, name: str, days: int = 1) -> tuple[bytes, bytes]:
        """Returns the key and the certificate, which is valid for `name` and for loopback."""
        key = ec.generate_private_key(ec.SECP256R1())
        key_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (self.directory / f"{name}.key").write_bytes(key_pem)
        names = [x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        return key_pem, self._sign(name, key, x509.SubjectAlternativeName(names), days)

    def _sign(
        self, name: str, key: ec.EllipticCurvePrivateKey, extension: object, days: int
    ) -> bytes:
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self.name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
        )
        builder = builder.not_valid_before(now - datetime.timedelta(days=9))
        builder = builder.not_valid_after(now + datetime.timedelta(days=days))
        certificate = builder.add_extension(extension, False).sign(self.key, hashes.SHA256())
        pem: bytes = certificate.public_bytes(Encoding.PEM)
        (self.directory / f"{name}.pem").write_bytes(pem)
        return pem
