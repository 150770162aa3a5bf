"""What can be known about docker/ without building the image; `make check-image` builds it."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from signgloss.service.settings import Settings

ROOT = Path(__file__).parents[1]
DOCKER = ROOT / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
PYTHON = (ROOT / ".python-version").read_text().strip()
DEFAULTS = {name: field.default for name, field in Settings.model_fields.items()}


def run(*command, **variables):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SIGNGLOSS_", "COMPOSE_")) and name != "PUBLISH"
    }
    return subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=60
    )


def output(*command, **variables):
    done = run(*command, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("runtime", ["cpu", "gpu"])
def test_the_pins_satisfy_the_project(runtime):
    image = {"sys_platform": "linux", "python_version": PYTHON, "python_full_version": PYTHON}
    pins = {}
    for line in (DOCKER / f"requirements-{runtime}.txt").read_text().splitlines():
        if not line.startswith("#"):
            pin = Requirement(line)
            (exact,) = pin.specifier
            assert exact.operator == "==", line
            if not pin.marker or pin.marker.evaluate(image):
                pins[canonicalize_name(pin.name)] = exact.version

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"][runtime])
    for requirement in wanted:
        if not requirement.marker or requirement.marker.evaluate(image):
            version = pins.get(canonicalize_name(requirement.name))
            advice = f"{requirement} is pinned at {version}: run `make pins UPGRADE=`"
            assert version, advice
            assert version in requirement.specifier, advice
    assert "torch" not in pins
    assert not {"onnxruntime", "onnxruntime-gpu"} <= pins.keys()


def test_the_image_has_the_projects_python_and_refuses_another():
    assert f"\nARG BASE=python:{PYTHON}-" in DOCKERFILE
    check = re.search(r"^RUN python3 -c '(.+?)'$", DOCKERFILE.replace("\\\n", ""), re.MULTILINE)[1]
    output(sys.executable, "-c", check)
    done = run(sys.executable, "-c", f"import sys; sys.version_info = (3, 11); {check}")
    assert done.returncode == 1
    assert f"BASE must have Python {PYTHON}" in done.stderr


def test_the_gpu_image_looks_for_the_driver_where_gke_mounts_it():
    (stage,) = [s for s in DOCKERFILE.split("\nFROM ") if s.startswith("runtime AS gpu\n")]
    words = " ".join(re.findall(r"^ENV (.+)$", stage, re.MULTILINE)).split()
    variables = dict(word.split("=") for word in words)
    assert variables["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"
    assert variables["PATH"] == "$PATH:/usr/local/nvidia/bin"


def test_the_build_context_has_every_file_the_dockerfile_copies():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = {line[1:] for line in lines if line.startswith("!")}
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    assert admitted == set(" ".join(copies).split())
    assert all((ROOT / path).exists() for path in admitted)


def test_every_variable_is_a_real_setting():
    files = [DOCKER / "Dockerfile", *DOCKER.rglob("*.yaml"), ROOT / "docs/deploy.md"]
    named = {name for file in files for name in re.findall(r"SIGNGLOSS_(\w+)", file.read_text())}
    assert {"API_KEY", "DEVICE"} <= named <= {name.upper() for name in DEFAULTS}


def test_the_health_check_tells_a_service_from_none(url):
    check = (sys.executable, DOCKER / "healthcheck.py")
    assert run(*check, SIGNGLOSS_PORT=url.rpartition(":")[2]).returncode == 0
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run(*check, SIGNGLOSS_PORT=str(deaf.getsockname()[1]))
    assert done.returncode == 1
    assert "did not answer" in done.stderr


@pytest.fixture(scope="module")
def compose():
    """The command, with the base file. `config` needs no engine."""
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]):
            done = run(*command, "version", "--short")
            if done.returncode == 0 and not done.stdout.startswith("1."):
                return [*command, "--env-file", os.devnull, "-f", DOCKER / "compose.yaml"]
    pytest.skip("needs Docker Compose 2 or later")


def services(compose, *more):
    command = [*compose, *more, "--profile", "admin", "config", "--format", "json"]
    return json.loads(output(*command, SIGNGLOSS_API_KEY="key"))["services"]


def test_compose_asks_for_a_key(compose):
    done = run(*compose, "config")
    assert done.returncode != 0
    assert "SIGNGLOSS_API_KEY" in done.stderr
    assert "the key that clients must send" in done.stderr


def test_compose_serves_a_read_only_store_on_loopback(compose):
    found = services(compose)
    server, admin = found["signgloss"], found["admin"]
    (port,), (read,), (written,) = server["ports"], server["volumes"], admin["volumes"]
    assert (port["host_ip"], port["target"]) == ("127.0.0.1", DEFAULTS["port"])
    assert read["target"] == server["environment"]["SIGNGLOSS_MODEL"]
    assert read["source"] == written["source"]
    assert read["read_only"]
    assert not written.get("read_only")
    assert int(server["stop_grace_period"].removesuffix("s")) > DEFAULTS["drain_seconds"]
    gibibytes = re.fullmatch(r"/tmp:size=(\d+)g.*", server["tmpfs"][0])[1]
    assert int(gibibytes) * 2**30 > DEFAULTS["max_spool_bytes"]


def test_compose_gives_the_gpu_image_a_gpu(compose):
    server = services(compose, "-f", DOCKER / "compose.gpu.yaml")["signgloss"]
    assert (server["image"], server["build"]["target"]) == ("signgloss:gpu", "gpu")
    (device,) = server["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]


@cache
def rendered(variant):
    """The variant's objects, by kind and name."""
    yaml = pytest.importorskip("yaml")
    if shutil.which("kustomize"):
        text = output("kustomize", "build", DOCKER / "kubernetes" / variant)
    elif shutil.which("kubectl"):
        text = output("kubectl", "kustomize", DOCKER / "kubernetes" / variant)
    else:
        pytest.skip("needs kustomize or kubectl")
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text)}


def pod(variant, name="signgloss"):
    return rendered(variant)["Deployment", name]["spec"]["template"]["spec"]


@pytest.mark.parametrize("variant", ["base", "gpu"])
@pytest.mark.parametrize("version", ["1.30", "1.37"])
def test_the_manifests_fit_the_kubernetes_schemas(variant, version):
    schemas = pytest.importorskip("kubernetes_validate")
    for item in rendered(variant).values():
        assert schemas.validate(item, version, strict=True) == version


@pytest.mark.parametrize("name", ["signgloss", "signgloss-admin"])
def test_pods_are_restricted_and_run_as_the_images_user(name):
    spec = pod("base", name)
    context, (container,) = spec["securityContext"], spec["containers"]
    assert f"\nUSER {context['runAsUser']}:{context['runAsGroup']}\n" in DOCKERFILE
    assert context["runAsNonRoot"]
    assert context["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    # Service links would set SIGNGLOSS_PORT to a URL.
    assert spec["enableServiceLinks"] is False


def test_only_servers_get_traffic():
    objects = rendered("base")
    selector = objects["Service", "signgloss"]["spec"]["selector"].items()
    selected = [
        name
        for (kind, name), item in objects.items()
        if kind == "Deployment"
        and selector <= item["spec"]["template"]["metadata"]["labels"].items()
    ]
    assert selected == ["signgloss"]


def test_a_replica_has_time_to_drain_and_room_to_spool():
    spec = pod("base")
    (container,) = spec["containers"]
    _, pause = container["lifecycle"]["preStop"]["exec"]["command"]
    assert spec["terminationGracePeriodSeconds"] > int(pause) + DEFAULTS["drain_seconds"]
    (size,) = [v["emptyDir"]["sizeLimit"] for v in spec["volumes"] if "emptyDir" in v]
    assert int(size.removesuffix("Gi")) * 2**30 > DEFAULTS["max_spool_bytes"]


def test_the_gpu_overlay_gives_the_gpu_image_a_gpu():
    (cpu,), (gpu,) = pod("base")["containers"], pod("gpu")["containers"]
    assert (cpu["image"], gpu["image"]) == ("signgloss:cpu", "signgloss:gpu")
    assert gpu["resources"]["limits"]["nvidia.com/gpu"] == 1
