import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from bsemu.backends.cluster import quiet_environment
from deploy.compile_kernels import built_in, world_of
from deploy.rehearsal.compose import resolve
from deploy.rehearsal.image import DOCKERFILE, ROOT, context_paths, instructions
from tests.bsemu.metrics.scraping import needs_prometheus
from tests.deploy.programs import needs_compose


@pytest.fixture(scope="module")
def services():
    return resolve({}, "ray")


@needs_prometheus
@pytest.mark.parametrize(
    "line",
    [
        "check config deploy/prometheus/prometheus.yml",
        "check rules deploy/prometheus/alerts.yml",
        "test rules tests/deploy/alert_cases.yml",
    ],
)
def test_promtool_passes(line):
    subprocess.run(["promtool", *line.split()], cwd=ROOT, check=True)


def test_all_that_the_dockerfile_copies_is_in_its_context():
    sources = {word for words in instructions("COPY") if not words[0].startswith("--from=") for word in words[:-1]}
    assert sources <= {".", *context_paths()}
    assert [name for name in context_paths() if not (ROOT / name).exists()] == []


def test_the_dockerfile_needs_no_buildkit():
    first_words = [words[0] for keyword in ("RUN", "COPY", "ADD", "FROM") for words in instructions(keyword)]
    assert {word.split("=")[0] for word in first_words if word.startswith("--")} <= {"--from"}
    assert not re.search(r"--chmod|--link|<<|^# *syntax", DOCKERFILE.read_text(), re.MULTILINE)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_checkout_on_windows_has_the_same_line_ends(tmp_path):
    names = [".gitattributes", ".dockerignore", "deploy/start-ray", "deploy/Dockerfile", "examples/city/sites.csv"]
    git = ["git", f"--git-dir={tmp_path / 'git'}", f"--work-tree={ROOT}", "-c", "core.autocrlf=true"]
    for command in (["init", "--quiet"], ["add", *names], ["checkout-index", "--all", f"--prefix={tmp_path}/"]):
        subprocess.run([*git, *command], cwd=ROOT, env={"PATH": os.environ["PATH"]}, check=True)
    assert [name for name in names if (tmp_path / name).read_bytes() != (ROOT / name).read_bytes()] == []


def test_the_image_can_build_a_world_for_every_built_in_policy():
    names = built_in()
    assert {"calls:aa-vnet", "flows:local-pg"} <= set(names)
    assert [f"{each.service}:{each.policy.name}" for each in (world_of(name).scenario for name in names)] == names


def test_the_docs_explain_every_variable():
    variables = set(re.findall(r"\$\{(\w+)", (ROOT / "docker-compose.yml").read_text()))
    assert variables == set(re.findall(r"^\| `(BSEMU_\w+)`", (ROOT / "docs/compose.md").read_text(), re.MULTILINE))


@needs_compose
def test_every_file_that_compose_names_exists(services):
    builds = [service["build"] for service in services.values() if "build" in service]
    assert {Path(build["context"], build["dockerfile"]) for build in builds} == {DOCKERFILE}
    mounts = [mount for service in services.values() for mount in service["volumes"] if mount["type"] == "bind"]
    assert [mount for mount in mounts if not (Path(mount["source"]).exists() and mount["read_only"])] == []


@needs_compose
def test_the_stack_is_pinned_watched_and_local(services):
    images = [instructions("FROM")[0][0], *(each["image"] for each in services.values() if "image" in each)]
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images)
    assert all("healthcheck" in service for service in services.values())
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert int(instructions("USER")[-1][0]) > 0


@needs_compose
def test_each_volume_is_mounted_on_a_folder_that_the_images_user_owns(services):
    owned = set(" ".join(re.findall(r"install --directory --owner bsemu .*", DOCKERFILE.read_text())).split())
    ours = [service for service in services.values() if "build" in service]
    assert {mount["target"] for each in ours for mount in each["volumes"] if mount["type"] == "volume"} <= owned


@needs_compose
def test_ray_is_optional_quiet_and_needs_its_token(services, tmp_path):
    assert set(services) - set(resolve({})) == {"ray-head", "ray-worker"}
    quiet = {name: value for name, value in quiet_environment(tmp_path).items() if re.search("USAGE|MODE", name)}
    assert all(quiet.items() <= services[name]["environment"].items() for name in ("ray-head", "ray-worker"))
    assert all(f"/home/bsemu/{file.name}" in DOCKERFILE.read_text() for file in tmp_path.iterdir())


@needs_compose
def test_one_variable_sets_the_replicas_and_what_the_clock_waits_for():
    for variables, hosts in (({}, 19), ({"BSEMU_HOSTS": "4"}, 4)):
        services = resolve(variables)
        assert services["station"]["deploy"]["replicas"] == hosts
        assert services["clock"]["environment"]["BSEMU_HOSTS"] == str(hosts)


@needs_compose
@pytest.mark.parametrize("folder", ["study", "./study", "my study/2", "~/study", "/data/study"])
def test_the_inputs_are_one_folder_for_the_clock_and_every_ray_node(folder):
    services = resolve({"BSEMU_INPUTS": folder}, "ray")
    for name in ("clock", "ray-head", "ray-worker"):
        (mount,) = (each for each in services[name]["volumes"] if each["target"] == services[name]["working_dir"])
        assert (mount["type"], Path(mount["source"])) == ("bind", ROOT / Path(folder).expanduser())


@needs_compose
def test_the_clock_is_stopped_before_its_hosts(services):
    assert set(services["clock"]["depends_on"]) == {"station", "controller"}


@needs_compose
def test_no_request_within_the_stack_goes_to_a_proxy(services):
    for name, url in [
        ("ray-head", services["ray-head"]["environment"]["RAY_API_SERVER_ADDRESS"]),
        ("grafana", (ROOT / "deploy/grafana/datasources.yml").read_text()),
    ]:
        (host,) = re.findall(r"http://([\w-]+):", url)
        assert all(host in services[name]["environment"][each].split(",") for each in ("no_proxy", "NO_PROXY"))


@needs_compose
def test_the_ray_heads_health_check_ignores_a_proxy(services):
    asked = []

    class Head(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)  # A proxy is asked for the whole URL.
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Head) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        script = services["ray-head"]["healthcheck"]["test"][-1].replace("127.0.0.1:8265", address)
        subprocess.run([sys.executable, "-c", script], env={"HTTP_PROXY": f"http://{address}"}, check=True)
    assert asked == ["/api/gcs_healthz"]
