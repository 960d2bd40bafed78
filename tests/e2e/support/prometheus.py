"""A real Prometheus on a loopback port."""

import json
import re
import socket
import subprocess
import urllib.parse

from harness import OPENER


class Prometheus:
    def __init__(self, folder, configuration):
        (folder / "prometheus.yml").write_text(json.dumps(configuration))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.process = subprocess.Popen(
            ["prometheus", f"--config.file={folder}/prometheus.yml", "--log.level=warn",
             f"--storage.tsdb.path={folder}/data", f"--web.listen-address={self.address}"])

    def query(self, expression):
        """Raises OSError until it is ready."""
        url = f"http://{self.address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        with OPENER.open(url, timeout=10) as response:
            return json.load(response)["data"]["result"]

    def grafana_query(self, text, instance=".+"):
        text = re.sub(r"label_values\((.*), (\w+)\)", r'count by (\2) (\1)', text)
        text = re.sub(r"\$\{?instance\}?", instance, re.sub(r"\$\{?gpu\}?", ".+", text))
        return self.query(re.sub(r"\$__(rate_interval|range)", "10s", text))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
