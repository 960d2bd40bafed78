"""--web-config-file: TLS, client certificates, passwords, the rate limit and rotation."""

import base64
import contextlib
import http.client
import json
import os
import select
import socket
import ssl

import bcrypt
import pytest
from cryptography import x509

from certificates import Certificate
from harness import run, wait_for

TLS = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL = {**TLS, "client_ca_file": "ca.crt", "client_auth_type": "RequireAndVerifyClientCert"}
MAX_CLIENTS = 128
REFUSED = None


def hashed(password, cost=4):
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(cost)).decode()


def basic(login):
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


class Site:
    def __init__(self, folder, serve):
        self.folder, self.serve, self.path = folder, serve, folder / "web.yml"
        self.ca = Certificate(folder, "ca")
        self.server = Certificate(folder, "server", self.ca)

    def write(self, **config):
        self.path.write_text(json.dumps(config))

    def start(self, **config):
        self.write(**config)
        self.engine = self.serve("h100", "--web-config-file", self.path)
        self.place = ("127.0.0.1", int(self.engine.address.split(":")[1]))

    def context(self, client=None, version=None, ciphers=None, curve=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.ca.crt)
        context.set_ciphers(ciphers or "DEFAULT:@SECLEVEL=0")
        if client:
            context.load_cert_chain(client.crt, client.key)
        if version:
            context.minimum_version = context.maximum_version = getattr(ssl.TLSVersion, version)
        if curve:
            context.set_ecdh_curve(curve)
        return context

    def tls(self, *arguments, **options):
        return http.client.HTTPSConnection(*self.place, timeout=20,
                                           context=self.context(*arguments, **options))

    def plain(self, source="127.0.0.1"):
        return http.client.HTTPConnection(*self.place, timeout=20, source_address=(source, 0))

    @contextlib.contextmanager
    def logging(self, text):
        """Waits for one more such line after the block."""
        before = self.engine.log().count(text)
        yield
        wait_for(lambda: self.engine.log().count(text) > before, what=self.engine.log)


def status(connection, headers=None, path="/health"):
    try:
        connection.request("GET", path, headers=headers or {})
        connection.last = connection.getresponse()
        connection.body = connection.last.read()
        return connection.last.status
    except (ConnectionError, ssl.SSLError):
        return REFUSED


def is_closed(peer):
    try:
        return peer.recv(1) == b""
    except (ConnectionError, ssl.SSLError):
        return True


@pytest.fixture
def site(tmp_path, serve):
    return Site(tmp_path, serve)


def test_inline_pem_serves_metrics_and_headers_and_no_plaintext(site):
    site.start(tls_server_config={"cert": site.server.crt.read_text(),
                                  "key": site.server.key.read_text()},
               http_server_config={"http2": True, "headers": {
                   "X-Frame-Options": "deny", "X-Content-Type-Options": "nosniff"}})
    connection = site.tls()
    assert status(connection, path="/metrics") == 200
    assert b"warpgauge_build_info" in connection.body
    assert connection.last.getheader("X-Frame-Options") == "deny"
    assert connection.last.getheader("X-Content-Type-Options") == "nosniff"
    assert status(site.plain()) is REFUSED


@pytest.mark.parametrize("kind, admitted", [
    ("NoClientCert", "none ours foreign expired"),
    ("RequestClientCert", "none ours foreign expired"),
    ("RequireAnyClientCert", "ours foreign expired"),
    ("VerifyClientCertIfGiven", "none ours"),
    ("RequireAndVerifyClientCert", "ours")])
def test_client_auth_types(site, kind, admitted):
    clients = {"none": None, "ours": Certificate(site.folder, "ours", site.ca),
               "foreign": Certificate(site.folder, "foreign", Certificate(site.folder, "other")),
               "expired": Certificate(site.folder, "expired", site.ca, days=-1)}
    site.start(tls_server_config={**(MUTUAL if "Verify" in kind else TLS),
                                  "client_auth_type": kind})
    for version in "TLSv1_2", "TLSv1_3":
        assert [name for name, client in clients.items()
                if status(site.tls(client, version)) == 200] == admitted.split()


def test_allowed_sans_match_exactly(site):
    site.start(tls_server_config={
        **MUTUAL, "client_auth_type": "VerifyClientCertIfGiven",
        "client_allowed_sans": ["a.test", "spiffe://test/a", "a@b.test", "127.0.0.1"]})

    def with_name(name):
        return status(site.tls(Certificate(site.folder, "a.test", site.ca, [name])))
    assert with_name(x509.DNSName("a.test")) == 200
    assert with_name(x509.UniformResourceIdentifier("spiffe://test/a")) == 200
    assert with_name(x509.RFC822Name("a@b.test")) == 200
    assert status(site.tls(site.server)) == 200
    for name in "a.test.b", "a.tes", "*.test":
        assert with_name(x509.DNSName(name)) is REFUSED
    assert status(site.tls()) is REFUSED


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize("keys, spoken", [
    ({}, "TLSv1_2 TLSv1_3"),
    ({"min_version": "TLS13"}, "TLSv1_3"),
    ({"cipher_suites": ["TLS_AES_128_GCM_SHA256"]}, "TLSv1_3"),
    ({"min_version": "TLS11", "max_version": "TLS12"}, "TLSv1_1 TLSv1_2")])
def test_versions(site, keys, spoken):
    site.start(tls_server_config={**TLS, **keys})
    assert [version for version in ("TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3")
            if status(site.tls(version=version)) == 200] == spoken.split()


@pytest.mark.parametrize("prefer, chosen", [(True, "CHACHA20"), (False, "AES256")])
def test_ciphers_and_curves(site, prefer, chosen):
    site.start(tls_server_config={
        **TLS, "prefer_server_cipher_suites": prefer, "curve_preferences": ["CurveP256"],
        "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
                          "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"]})
    connection = site.tls(version="TLSv1_2", ciphers="AESGCM:CHACHA20")
    assert status(connection) == 200
    assert chosen in connection.sock.cipher()[0]
    assert status(site.tls(version="TLSv1_2", ciphers="AES128")) is REFUSED
    assert status(site.tls(version="TLSv1_3", curve="prime256v1")) == 200
    assert status(site.tls(version="TLSv1_3", curve="secp384r1")) is REFUSED


def test_passwords_cover_every_path_and_follow_the_file(site):
    site.start(basic_auth_users={"ann": hashed("a:é"), "bob": hashed("b").replace("$2b", "$2y")})
    connection = site.plain()
    for path in "/", "/health", "/metrics", "/api/v1/status", "/absent":
        assert status(connection, path=path) == 401
        assert connection.last.getheader("WWW-Authenticate") == "Basic"
    assert [status(connection, basic(login)) for login in ("ann:a:é", "bob:b") * 2] == [200] * 4
    for login in "ann:b", "eve:a:é", "ann:", "ann", "", "bob:b\0c", "bob:" + "b" * 999:
        assert status(connection, basic(login)) == 401, login
    assert status(connection, {"Authorization": "Basic ===="}) == 401
    with site.logging("reloaded the web"):
        site.write(basic_auth_users={"ann": hashed("new")})
    assert [status(connection, basic(login))
            for login in ("ann:a:é", "bob:b", "ann:new")] == [401, 401, 200]


def test_wrong_passwords_hold_up_neither_known_nor_new_scrapers(site):
    site.start(basic_auth_users={"known": hashed("k"), "new": hashed("n", 11)})
    assert status(site.plain(), basic("known:k")) == 200
    guessers = [site.plain("127.0.0.2") for _ in range(60)]
    for number, guesser in enumerate(guessers):
        guesser.request("GET", "/metrics", headers=basic(f"nobody:{number}"))
    assert status(site.plain("127.0.0.2"), basic("known:k")) == 200
    assert status(site.plain(), basic("new:n")) == 200
    # Both overtook the queue, and so unknown users are being put through bcrypt too.
    assert len(select.select([guesser.sock for guesser in guessers], [], [], 0)[0]) < 30
    assert guessers[0].getresponse().status == 401
    for guesser in guessers[:30]:
        guesser.close()
    assert site.engine.stop() == 0


def test_only_admitted_requests_spend_the_rate_limit(site):
    site.start(basic_auth_users={"a": hashed("a")}, rate_limit={"interval": "1h", "burst": 2})
    assert [status(site.plain(), basic(login))
            for login in ["a:b"] * 3 + ["a:a"] * 3] == [401] * 3 + [200, 200, 429]
    site.write(basic_auth_users={"a": hashed("a")}, rate_limit={"interval": "50ms", "burst": 1})
    wait_for(lambda: status(site.plain(), basic("a:a")) == 200)


def test_rotation_renews_the_certificate_and_ends_old_trust(site):
    old = Certificate(site.folder, "old", site.ca)
    site.start(tls_server_config=MUTUAL)
    kept = site.tls(old)
    assert status(kept) == 200
    authority = Certificate(site.folder, "next")
    new = Certificate(site.folder, "new", authority)
    renewed = Certificate(site.folder, "server", site.ca)
    site.write(tls_server_config={**MUTUAL, "client_ca_file": str(authority.crt)})
    wait_for(lambda: status(site.tls(new)) == 200, what=site.engine.log)
    connection = site.tls(new)
    connection.connect()
    assert connection.sock.getpeercert(True) == renewed.der
    assert status(kept) is REFUSED
    assert status(site.tls(old)) is REFUSED


@pytest.mark.parametrize("file, text, cause", [
    ("server.key", "junk", "the key is damaged"),
    ("web.yml", "", "takes a restart"),
    ("web.yml", "tls_server_config: {crl_file: a}", "crl_file is not a key")])
def test_a_mistake_while_running_refuses_everyone_until_mended(site, file, text, cause):
    site.start(tls_server_config=TLS)
    kept, good = site.tls(), (site.folder / file).read_text()
    assert status(kept) == 200
    with site.logging(cause):
        (site.folder / file).write_text(text)
    assert [status(kept), status(site.tls()), status(site.plain())] == [REFUSED] * 3
    with site.logging("reloaded the web"):
        (site.folder / file).write_text(good)
    assert [status(site.tls()), status(site.plain())] == [200, REFUSED]


def test_a_file_cut_short_before_its_allowed_sans_admits_no_new_client(site):
    stranger = Certificate(site.folder, "stranger", site.ca, [x509.DNSName("b.test")])
    site.start(tls_server_config={**MUTUAL, "client_allowed_sans": ["a.test"]})
    with site.logging("takes a restart"):
        site.write(tls_server_config=MUTUAL)
    assert status(site.tls(stranger)) is REFUSED


def test_turning_tls_on_ends_plaintext_connections(site):
    site.start()
    kept = site.plain()
    assert status(kept) == 200
    with site.logging("reloaded the web"):
        site.write(tls_server_config=TLS)
    assert [status(kept), status(site.tls())] == [REFUSED, 200]


def test_the_limits_on_clients_hold_for_tls(site):
    site.start(tls_server_config=TLS)
    silent = [socket.create_connection(site.place, 30) for _ in range(MAX_CLIENTS)]
    slow = site.tls()
    assert status(slow) == 200
    silent[0].settimeout(5)  # well before the time limit, so only eviction can close it
    assert is_closed(silent[0])
    assert status(site.tls(), {"X": "x" * 20000}) in (400, REFUSED)
    slow.sock.sendall(b"GET /health HTTP/1.1\r\n")
    silent[-1].sendall(b"\x16\x03\x01")
    assert is_closed(slow.sock) and is_closed(silent[-1])


@pytest.mark.parametrize("config, cause", [
    ("a: [", "not YAML"),
    ("- a", "must hold lines"),
    ("{}\n---\nbasic_auth_users: {}", "second document"),
    ("\nbasic_auth_user: {}", "line 2: basic_auth_user is not a key"),
    ("rate_limit: {}\nrate_limit: {}", "given twice"),
    ("rate_limit: {interval: 1s}", "needs both"),
    ("basic_auth_users: {a: secret}", "must be a bcrypt hash"),
    ("basic_auth_users: {a: }", "empty"),
    ("basic_auth_users: {a: $2y$31$" + "a" * 53 + "}", "cost from 4 to 16"),
    ("http_server_config: {headers: {Server: a}}", "cannot be set"),
    ('http_server_config: {headers: {X-XSS-Protection: "a\\nb"}}', "one line"),
    ("tls_server_config: {min_version: TLS13}", "needs cert_file"),
    pytest.param("#" * 70000, "larger than 64 KiB", id="huge"),
    ({"key_file": "ca.key"}, "do not match"),
    ({"key_file": "absent"}, "No such file"),
    ({"cert_file": "."}, "not a regular file"),
    ({"cert": "a"}, "not both"),
    ({"client_ca_file": "ca.crt"}, "has no effect"),
    ({**MUTUAL, "client_ca_file": "ca.key"}, "client CA is damaged"),
    ({"client_auth_type": "RequireAndVerifyClientCert"}, "needs client_ca_file"),
    ({"client_auth_type": "Require"}, "client_auth_type must be"),
    ({"client_auth_type": "RequireAnyClientCert", "client_allowed_sans": ["a"]}, "forge"),
    ({"client_allowed_sans": "a"}, "must be a list"),
    ({"max_version": "TLS11"}, "leave no version"),
    ({"min_version": "1.2"}, "is not TLS10"),
    ({"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "unknown or unsafe"),
    ({"curve_preferences": ["P-256"]}, "CurveP256")])
def test_a_mistake_stops_the_start_and_the_check(site, config, cause):
    site.path.write_text(config if isinstance(config, str) else
                         json.dumps({"tls_server_config": {**TLS, **config}}))
    for flags in ["--check"], ["--simulate=h100", "--socket=none", "--state-dir", site.folder]:
        done = run("serve", "-a", "127.0.0.1:0", "--web-config-file", site.path, *flags)
        assert done.returncode == 1 and cause in done.stderr, done.stderr
        assert "secret" not in done.stderr


def test_a_key_that_only_capabilities_can_read_stops_the_start(site):
    site.write(tls_server_config=TLS)
    flags = ["serve", "-a", "127.0.0.1:0", "--web-config-file", site.path]
    assert run(*flags, "--check").returncode == 0
    site.server.key.chmod(0)
    for more in ["--check"], ["--simulate=h100", "--socket=none", "--state-dir", site.folder]:
        done = run(*flags, *more)
        assert done.returncode == 1 and "server.key: Permission denied" in done.stderr
        assert ("capabilities" in done.stderr) == os.access(site.server.key, os.R_OK)
