"""What deploy/ holds, and the package, each tried with the real program that reads it."""

import contextlib
import json
import re
import secrets
import shutil
import subprocess
import urllib.parse
from pathlib import Path

import grpc
import pytest
from helpers import daemon, failure, fill, free_ports, reason

from tests.harness.certificates import Authority
from tests.harness.protos import ROOT, jobs, jobs_grpc
from tests.harness.server import BINARY, connect, http_get, sluice, until

DEPLOY = ROOT / "deploy"


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stderr + done.stdout[-2000:]
    return done.stdout


@pytest.mark.parametrize(
    "path",
    [DEPLOY / "image.yaml", DEPLOY / "replica.yaml", *DEPLOY.rglob("sluice.yaml")],
    ids=lambda path: str(path.relative_to(DEPLOY)),
)
def test_each_shipped_configuration_passes_the_check(path):
    done = sluice("check", "-c", path)
    assert done.returncode == 0, done.stderr


def test_each_alert_fires_when_it_should():
    run("promtool", "test", "rules", DEPLOY / "alerts_test.yml")
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text())
    tested = re.findall(r"alertname: (\w+)", (DEPLOY / "alerts_test.yml").read_text())
    assert set(alerts) == set(tested)


def test_alerts_and_the_autoscaler_name_real_series(serve, tmp_path):
    Authority(tmp_path).issue("server")
    server = serve("tls: {cert: server.pem, key: server.key}")
    served = {name for name, _, _ in server.metrics().samples}
    for path in ("alerts.yml", *DEPLOY.rglob("autoscaler.yaml")):
        named = set(re.findall(r"sluice_\w+", (DEPLOY / path).read_text()))
        assert named and not named - served


def test_each_dashboard_query_returns_data(server, tmp_path):
    config = (DEPLOY / "prometheus.yml").read_text()
    (tmp_path / "prometheus.yml").write_text(
        config.replace("sluice:9464", server.http).replace("5s", "200ms")
    )
    shutil.copy(DEPLOY / "alerts.yml", tmp_path)
    address = f"127.0.0.1:{free_ports(1)[0]}"

    def ask(path, parameters):
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):
            query = urllib.parse.urlencode(parameters)
            reply = json.loads(http_get(address, f"/api/v1/{path}?{query}")[1])
            assert reply["status"] == "success", (parameters, reply)
            return reply["data"]

    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    variables = [each for each in dashboard["templating"]["list"] if each["type"] == "query"]
    values = {each["name"]: each["allValue"] for each in variables} | {"__rate_interval": "1m"}
    empty = [target for panel in dashboard["panels"] for target in panel["targets"]]
    assert empty

    def has_data(target):
        query = re.sub(r"\$(\w+)", lambda name: values[name[1]], target["expr"])
        labels = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        return any(
            series["value"][1] != "NaN" and labels <= series["metric"].keys()
            for series in ask("query", {"query": query})["result"]
        )

    def all_have_data():
        server.run("echo")
        failure(server.start("quick"))
        empty[:] = [target for target in empty if not has_data(target)]
        return not empty

    _stuck = fill(server)
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with daemon(tmp_path, "prometheus", *flags, f"--web.listen-address={address}") as wait_for:
        wait_for(lambda: (ask("query", {"query": "up == 1"}) or {}).get("result"))
        with contextlib.suppress(TimeoutError):
            wait_for(all_have_data)
        assert not empty
        for variable in variables:
            series, label = re.fullmatch(
                r"label_values\((\w+), (\w+)\)", variable["query"]
            ).groups()
            assert ask(f"label/{label}/values", {"match[]": series})
        rules = ask("rules", {})["groups"][0]["rules"]
        assert not [rule for rule in rules if rule["health"] == "err"]


@pytest.fixture
def retrying(server):
    """Starts jobs through a stock client that has the shipped service config."""
    config = (DEPLOY / "service-config.json").read_text()
    with connect(server.address, ("grpc.service_config", config)) as channel:
        stub = jobs_grpc.JobServiceStub(channel)
        yield lambda category, payload: stub.Run.future(
            jobs.RunRequest(category=category, payload=payload)
        )


def test_a_stock_client_retries_a_refusal(server, retrying):
    stuck = fill(server)
    assert reason(failure(server.start("quick"))) == "QUEUE_FULL"
    call = retrying("quick", b"again")
    until(lambda: server.pool("work").rejected >= 2)
    for each in stuck:
        each.cancel()
    assert call.result().result == b"again"


def test_a_stock_client_repeats_no_job_that_started(server, retrying):
    assert failure(retrying("sh", b"exit 1")).code() == grpc.StatusCode.UNKNOWN
    assert server.metrics().pool("elastic", "submitted_total") == 1

    # A client makes up UNAVAILABLE when a connection drops, so that must not be listed either.
    (method,) = json.loads((DEPLOY / "service-config.json").read_text())["methodConfig"]
    assert method["name"] == [{"service": "sluice.v1.JobService"}]
    assert method["retryPolicy"]["retryableStatusCodes"] == ["RESOURCE_EXHAUSTED"]


@pytest.mark.extra_tools
@pytest.mark.installs
def test_the_package_runs_a_job_outside_the_checkout(tmp_path, serve, monkeypatch):
    run("cpack", "--config", Path(BINARY).parent / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("sluice_*.deb")
    assert "libgrpc" in run("dpkg-deb", "--field", package, "Depends")
    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    assert (root / "usr/lib/systemd/system/sluice.service").is_file()
    assert not (root / "usr/include").exists()

    share = root / "usr/share"
    protos = [path.relative_to(share / "sluice/proto") for path in share.rglob("*.proto")]
    assert {"jobs.proto", "admin.proto", "status.proto"} <= {path.name for path in protos}
    run("protoc", "-o", tmp_path / "descriptors", *protos, cwd=share / "sluice/proto")

    complete = 'source "$0"; COMP_WORDS=(sluice resi) COMP_CWORD=1; _sluice; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", complete, share / "bash-completion/completions/sluice") == "resize\n"
    assert "resize" in (share / "zsh/vendor-completions/_sluice").read_text()
    assert "resize" in (share / "fish/vendor_completions.d/sluice.fish").read_text()

    config = (root / (root / "DEBIAN/conffiles").read_text().strip("/\n")).read_text()
    monkeypatch.setattr("tests.harness.server.BINARY", str(root / "usr/bin/sluice"))
    server = serve(config.replace("/var/lib/sluice", str(tmp_path)))
    assert server.cli("run", "echo", "packed").stdout == b"packed"


@pytest.mark.extra_tools
def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    unit = tmp_path / "sluice.service"
    unit.write_text(
        (DEPLOY / "systemd/sluice.service").read_text().replace("=sluice ", f"={BINARY} ")
    )
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.extra_tools
def test_compose_publishes_on_loopback_and_holds_no_secret():
    compose = ("docker-compose", "-f", DEPLOY / "compose.yaml", "--profile", "shared")
    services = json.loads(run(*compose, "config", "--format", "json"))["services"]
    database = services.pop("database")
    assert "ports" not in database and database["networks"].keys() == {"database"}
    assert services.keys() == {"sluice", "replica", "prometheus", "grafana"}
    assert services["replica"]["deploy"]["replicas"] == 3
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(v["source"]).is_file() for v in service["volumes"] if v["type"] == "bind")
        assert not re.search("PASSWORD|SECRET|TOKEN", " ".join(service.get("environment", {})))
    # Or Grafana would make the account admin, with the password admin.
    assert (
        services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    )


@pytest.fixture
def kubectl(tmp_path):
    """Calls an API server of the test's own, which has no nodes."""
    Authority(tmp_path).issue("api")
    token = secrets.token_hex()
    (tmp_path / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
    (tmp_path / "kubeconfig").touch()
    store_port, peer_port, port = free_ports(3)
    store, peer = f"http://127.0.0.1:{store_port}", f"http://127.0.0.1:{peer_port}"
    etcd = [
        *("etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
        *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
        f"--initial-cluster=default={peer}",
    ]
    api = [
        *("kube-apiserver", f"--etcd-servers={store}", f"--secure-port={port}"),
        *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
        *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
        *("--tls-cert-file=api.pem", "--tls-private-key-file=api.key"),
        *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
        *("--service-account-key-file=api.pem", "--service-account-signing-key-file=api.key"),
        "--service-account-issuer=test",
    ]
    client = [
        *("kubectl", "--kubeconfig=kubeconfig", "--cache-dir=cache", f"--token={token}"),
        *(f"--server=https://127.0.0.1:{port}", "--certificate-authority=ca.pem"),
    ]

    def ready():
        probe = [*client, "get", "--raw", "/readyz"]
        return subprocess.run(probe, cwd=tmp_path, capture_output=True).returncode == 0

    with daemon(tmp_path, *etcd), daemon(tmp_path, *api) as wait_for:
        wait_for(ready)
        yield lambda *arguments, **options: run(*client, *arguments, cwd=tmp_path, **options)


@pytest.mark.extra_tools
def test_the_manifests_pass_a_server_side_dry_run(kubectl):
    kubectl("create", "namespace", "jobs")
    kubectl("label", "namespace", "jobs", "pod-security.kubernetes.io/warn=restricted")

    def dry_run(name):
        flags = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        manifests = run("kustomize", "build", DEPLOY / "kubernetes" / name)
        reply = kubectl("apply", "-n", "jobs", *flags, "-o", "json", "-f", "-", input=manifests)
        return {item["kind"]: item for item in json.loads(reply)["items"]}

    base, synchronous, shared = map(dry_run, ("base", "synchronous", "shared"))
    for objects in (base, synchronous, shared):
        pod = objects["Deployment"]["spec"]["template"]
        config = objects["ConfigMap"]["data"]["sluice.yaml"]
        delay, grace = map(int, re.findall(r"^shutdown_(?:delay|grace): (\d+)s", config, re.M))
        assert pod["spec"]["terminationGracePeriodSeconds"] == delay + grace + 10
        assert objects["Service"]["spec"]["selector"] == pod["metadata"]["labels"]

    assert base["Deployment"]["spec"]["replicas"] == 1
    assert "PersistentVolumeClaim" in base and "HorizontalPodAutoscaler" not in base

    assert "\nstore: none\n" in synchronous["ConfigMap"]["data"]["sluice.yaml"]
    assert "\nstore: postgresql://" in shared["ConfigMap"]["data"]["sluice.yaml"]
    assert shared["HorizontalPodAutoscaler"]["spec"]["minReplicas"] == 3
    assert shared["Deployment"]["spec"]["template"]["spec"]["containers"][0]["envFrom"]
    for objects in (synchronous, shared):
        assert "persistentvolumeclaim" not in json.dumps(objects).lower()
        assert objects["Service"]["spec"]["clusterIP"] == "None"
        assert {"HorizontalPodAutoscaler", "PodDisruptionBudget"} <= objects.keys()
