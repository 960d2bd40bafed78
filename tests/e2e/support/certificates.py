"""Throwaway certificate authorities and the certificates that they sign."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


class Certificate:
    """Writes NAME.crt and NAME.key. With no issuer it is an authority."""

    def __init__(self, folder, name, issuer=None, names=(LOOPBACK,), days=1):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
        signer = issuer or self
        made = (x509.CertificateBuilder(signer.subject, self.subject, self.private.public_key(),
                                        x509.random_serial_number(), None, None)
                .not_valid_before(now - 2 * day).not_valid_after(now + days * day)
                .add_extension(x509.BasicConstraints(issuer is None, None), True)
                .add_extension(x509.SubjectAlternativeName(names), False)
                .sign(signer.private, hashes.SHA256()))
        self.der = made.public_bytes(serialization.Encoding.DER)
        self.crt, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        self.crt.write_bytes(made.public_bytes(serialization.Encoding.PEM))
        self.key.write_bytes(self.private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption()))
