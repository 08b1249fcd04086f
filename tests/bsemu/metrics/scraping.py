"""Reading an exporter as Prometheus does."""

import shutil
import socket
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

LOOPBACK = "127.0.0.1"

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="needs prometheus and promtool on PATH (Debian's package is `prometheus`)",
)


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def scrape(port, reader="tests"):
    request = urllib.request.Request(f"http://{LOOPBACK}:{port}/metrics", headers={"User-Agent": reader})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=30) as response:
        return Page(response.read().decode())


class Page:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def matching(self, name, **labels):
        return [each for each in self.samples if each.name == name and labels.items() <= each.labels.items()]

    def value(self, name, **labels):
        (sample,) = self.matching(name, **labels)
        return sample.value

    def by(self, label, name, **labels):
        return {each.labels[label]: each.value for each in self.matching(name, **labels)}
