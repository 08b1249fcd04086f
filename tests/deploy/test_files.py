import re
import subprocess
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
    sources = {word for words in instructions("COPY") for word in words[:-1] if not word.startswith("--")}
    assert sources <= {".", *context_paths()}
    assert [name for name in context_paths() if not (ROOT / name).exists()] == []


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
