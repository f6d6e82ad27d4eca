"""Lets a service that poses as an outside host serve HTTPS, under an authority that lasts for one trial."""

import contextlib
import datetime
from collections.abc import Sequence

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from evalop.plugins.benchmark import Files

FOLDER = "/etc/tls"
_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_OTHER_BUNDLES = ("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
"""For the programs that bring their own list of authorities."""
_PEM = serialization.Encoding.PEM
_SIGNS = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common[:64])])


class Authority:
    def __init__(self) -> None:
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _name("Network Services Root CA")
        self._certificate = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=0), _SIGNS)

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        now, month = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=30)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - month, now + 2 * month
        )
        own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        signers_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for each in (*extensions, own_id, signers_id):
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def certify(self, service: Files, hosts: Sequence[str]) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName(map(x509.DNSName, hosts))
        use = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        service.write_file(f"{FOLDER}/certificate.pem", self._sign(_name(hosts[0]), key, names, use))
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        service.write_file(f"{FOLDER}/key.pem", private)

    def make_trusted(self, client: Files) -> dict[str, str]:
        """Returns the variables that go with that."""
        trusted = b""
        for path in (*_OTHER_BUNDLES, _BUNDLE):
            with contextlib.suppress(OSError):
                trusted = client.read_file(path, 2**22).removesuffix(self._certificate)
                client.write_file(path, trusted + self._certificate)
        client.write_file(_BUNDLE, trusted + self._certificate)
        # update-ca-certificates makes the bundle anew, from here among other places.
        client.write_file("/usr/local/share/ca-certificates/network-services.crt", self._certificate)
        return dict.fromkeys(_BUNDLE_VARIABLES, _BUNDLE)
