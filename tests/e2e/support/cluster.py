"""API servers on loopback: a real one with etcd, and a scripted one for what that cannot do."""

import contextlib
import json
import os
import secrets
import socket
import ssl
import subprocess
import threading
import urllib.error
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from harness import ROOT, wait_for

TOOLS = os.environ.get("WARPGAUGE_KUBERNETES_TOOLS")
CHART = ROOT / "deploy" / "helm" / "warpgauge"
NODE = "node-1"


def make_certificate(folder, name, subject="IP:127.0.0.1"):
    """A self-signed certificate, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                    f"subjectAltName={subject}", "-out", certificate, "-keyout", key],
                   check=True, capture_output=True)
    return certificate, key


class Account:
    """What Kubernetes gives a pod with which to reach the API server."""

    def __init__(self, folder, port, certificate, token):
        folder.mkdir()
        self.folder = folder
        self.put("ca.crt", certificate.read_text())
        self.put("token", token)
        self.env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(port),
                    "NODE_NAME": NODE, "WARPGAUGE_KUBERNETES_SERVICE_ACCOUNT_DIR": str(folder)}

    def put(self, name, text):
        (self.folder / "new").write_text(text)
        (self.folder / "new").rename(self.folder / name)


def helm(folder, *arguments, values=None):
    env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
    return subprocess.run([Path(TOOLS) / "helm", *map(str, arguments), "-f", "-"], env=env,
                          input=json.dumps(values or {}), capture_output=True, text=True)


def render(folder, values=None):
    """The chart's objects, by kind."""
    done = helm(folder, "template", "warpgauge", CHART, "-n", "gpu", values=values)
    assert done.returncode == 0, done.stderr
    return {item["kind"]: item for item in yaml.safe_load_all(done.stdout) if item}


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class Cluster:
    """kube-apiserver with RBAC, and etcd. Nothing schedules or runs pods."""

    def __init__(self, folder):
        self.folder, self.processes, self.admin_token = folder, [], secrets.token_hex()
        self.certificate, self.key = make_certificate(folder, "api")
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(
                context=ssl.create_default_context(cafile=self.certificate)))

    def __enter__(self):
        folder = self.folder
        self.port, *etcd_ports = free_ports(3)
        self.url = f"https://127.0.0.1:{self.port}"
        clients, peers = (f"http://127.0.0.1:{port}" for port in etcd_ports)
        (folder / "tokens").write_text(f"{self.admin_token},admin,1,system:masters\n")
        (folder / "kubeconfig").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": self.url, "certificate-authority": str(self.certificate)}}],
            "users": [{"name": "test", "user": {"token": self.admin_token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
        with contextlib.ExitStack() as unless_ready:
            unless_ready.push(self)
            self._start("etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={clients}",
                        f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
                        f"--initial-advertise-peer-urls={peers}",
                        f"--initial-cluster=default={peers}")
            self._start("kube-apiserver", f"--etcd-servers={clients}", f"--secure-port={self.port}",
                        "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                        "--endpoint-reconciler-type=none", "--authorization-mode=RBAC",
                        f"--token-auth-file={folder}/tokens", f"--cert-dir={folder}",
                        f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}",
                        f"--service-account-key-file={self.certificate}",
                        f"--service-account-signing-key-file={self.key}",
                        f"--service-account-issuer={self.url}", "--allow-privileged",
                        "--service-cluster-ip-range=10.0.0.0/24")
            wait_for(self._is_ready, 180, self._log)
            unless_ready.pop_all()
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, program, *flags):
        with open(self.folder / "log", "a") as log:
            self.processes.append(subprocess.Popen([Path(TOOLS) / program, *flags], stdout=log,
                                                   stderr=log, env={}))

    def _log(self):
        return (self.folder / "log").read_text()[-4000:]

    def _is_ready(self):
        assert all(process.poll() is None for process in self.processes), self._log()
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def request(self, method, path, body=None, token=None):
        """The status and the body."""
        kind = "merge-patch+json" if method == "PATCH" else "json"
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode(), method=method,
            headers={"Authorization": f"Bearer {token or self.admin_token}",
                     "Content-Type": f"application/{kind}"})
        try:
            with self.opener.open(request, timeout=60) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()

    def call(self, method, path, body=None):
        status, reply = self.request(method, path, body)
        assert status < 300, reply
        return json.loads(reply)

    def create(self, path, name, **members):
        return self.call("POST", path, {"metadata": {"name": name}, **members})

    def add_namespace(self, name):
        self.create("/api/v1/namespaces", name)
        self.create(f"/api/v1/namespaces/{name}/serviceaccounts", "default")

    def add_pod(self, name, labels, node=NODE):
        """Returns its UID."""
        return self.call("POST", "/api/v1/namespaces/ml/pods", {
            "metadata": {"name": name, "labels": labels},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "work"}]},
        })["metadata"]["uid"]

    def token(self, namespace, account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, {"spec": {}})["status"]["token"]


class ScriptedApi(ThreadingHTTPServer):
    """Answers with answer(path, query): bytes, something for JSON, or None for status 404."""

    def __init__(self, folder, answer, subject="IP:127.0.0.1"):
        super().__init__(("127.0.0.1", 0), ScriptedHandler)
        self.answer, self.requests, self.closing = answer, [], threading.Event()
        certificate, key = make_certificate(folder, "scripted", subject)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.account = Account(folder / "account", self.server_address[1], certificate, "secret\n")
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class ScriptedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        self.server.requests.append((url.path, query, self.headers))
        answer = self.server.answer(url.path, query)
        body = answer if isinstance(answer, bytes) else json.dumps(answer, indent=1).encode()
        with contextlib.suppress(OSError):
            self.send_response(404 if answer is None else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
