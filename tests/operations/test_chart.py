import gzip
import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from chart import Release, helm_template
from prometheus_client.parser import text_string_to_metric_families
from ray_nodes import RayNodes
from support import COMMAND, answer, blobs, eventually, free_port, responds

from samekind import Client
from samekind_service.launcher.embedded_redis import from_conda_forge

EXTERNAL = {
    "existingSecret": "mine",
    "ingress": {"enabled": True, "host": "samekind.example", "tlsSecret": "tls", "className": "a"},
    "redis": {"external": {"secret": "redis", "caSecret": "redis-ca"}},
    "archive": {"uri": "s3://bucket/samekind", "secret": "s3"},
    "monitoring": {"dashboard": True},
    "extraEnv": [{"name": "HF_HUB_OFFLINE", "value": "1"}],
}


@contextmanager
def running(command, environment=None):
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"workers": {"minScorers": 9}}, "above workers.maxScorers"),
        ({"workers": {"maxPods": 4}}, "no room"),
        ({"api": {"minReplicas": 9}}, "above api.maxReplicas"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"worker": {}}, "worker"),
        ({"archive": {"uri": "bucket"}}, "pattern"),
    ],
)
def test_bad_values_are_refused(values, cause):
    done = helm_template(values)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_an_upgrade_replaces_the_workers_only_if_they_changed():
    names = [
        Release(values).having("RayJob")[0]["metadata"]["name"]
        for values in ({}, {"api": {"maxReplicas": 9}}, {"image": {"tag": "next"}})
    ]
    assert names[0] == names[1] != names[2]


def test_alerts_and_the_dashboard_use_only_metrics_that_exist(server, name):
    points, truth = blobs(100)
    project = server.client().create_project(name)
    project.add(points)
    answer(project, truth, 5)
    project.model()
    with server.http() as http:
        families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [s for f in families for s in f.samples if s.labels.get("project", name) == name]
    values = {sample.name: sample.value for sample in samples}
    release = Release({"monitoring": {"prometheus": True, "dashboard": True}})
    dashboard = json.loads(release.having("ConfigMap")[0]["data"]["samekind.json"])
    used = set(re.findall(r"samekind_\w+", str([release.spec("PrometheusRule"), dashboard])))
    assert len(used) > 15
    assert used <= values.keys()
    counts = ("items_added_total", "items_scored_total", "answer_seconds_count", "backlog_rows")
    assert [values[f"samekind_{count}"] for count in counts] == [100, 100, 5, 0]


@pytest.mark.timeout(420)
def test_the_charts_commands_scale_on_two_nodes_with_the_archive_on_s3(tmp_path):
    api_port, redis_port, s3_port = (free_port() for _ in range(3))
    keys = {"AWS_ACCESS_KEY_ID": "for-tests", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}
    keys["AWS_EC2_METADATA_DISABLED"] = "true"
    uri = f"s3://bucket/archive?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{s3_port}"
    values = {
        "api": {"host": "127.0.0.1", "port": api_port},
        "redis": {"bind": "127.0.0.1", "port": redis_port},
        "archive": {"uri": uri, "secret": "s3"},
        "workers": {"minScorers": 1, "maxScorers": 3, "calmSeconds": 3},
    }
    release, url = Release(values, {"s3": keys}), f"http://127.0.0.1:{api_port}"
    job, token = release.spec("RayJob"), release.secrets["test-samekind"]["token"]
    cluster = job["rayClusterSpec"]
    with ExitStack() as stack:
        (tmp_path / "s3/bucket").mkdir(parents=True)
        minio = [from_conda_forge("minio-server") / "minio", "server", tmp_path / "s3", "--quiet"]
        login = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), keys.values(), strict=False))
        login |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(tmp_path)}
        stack.enter_context(running([*minio, "--address", f"127.0.0.1:{s3_port}"], login))
        for kind in ("StatefulSet", "Deployment"):
            pod = release.spec(kind)["template"]
            api = stack.enter_context(running(*release.process(pod, tmp_path / kind)))
        nodes = RayNodes(release.process(cluster["workerGroupSpecs"][0]["template"], tmp_path)[1])
        stack.enter_context(nodes)
        head = cluster["headGroupSpec"]["template"]
        command, environment = release.process(head, tmp_path, job["entrypoint"].split())
        driver = stack.enter_context(running(command, environment | nodes.environment))
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            path = pod["spec"]["containers"][0][probe]["httpGet"]["path"]
            eventually(lambda path=path: responds(url + path))
        eventually(lambda: responds(f"http://127.0.0.1:{s3_port}/minio/health/ready"))

        client = Client(url, token)
        project = client.create_project("p", ask="label")

        def scorers():
            return len(client.workers()["scorers"])

        eventually(lambda: scorers() == 1)
        ids, truth = [], {}
        while scorers() < 3:  # Embedding is slow, so this keeps up a backlog.
            eventually(lambda: project.status()["backlog"] < 2500)
            kinds = [("my card was lost", "what is the rate today")[n % 2] for n in range(500)]
            ids += (new := project.add([f"{kind}, {len(ids) + n}" for n, kind in enumerate(kinds)]))
            truth |= zip(new, kinds, strict=True)
        actors = [p for p in nodes.processes() if p.name().startswith(("ray::Sco", "ray::Lea"))]
        assert len({actor.ppid() for actor in actors}) == 2
        sockets = [c for process in nodes.processes() for c in process.net_connections()]
        addresses = {end.ip for c in sockets for end in (c.laddr, c.raddr) if end}
        assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        eventually(lambda: scorers() == 1, 120)
        answer(project, truth, 6)
        assert project.assignments()["id"].to_pylist() == ids
        assert project.delete_items(["5"]) == 1
        assert list((tmp_path / "s3/bucket/archive").glob("*/*.parquet"))

        scale = [*COMMAND, "scale", "--min", "2", "--url", url, "--token", token]
        assert "between 2 and 3" in subprocess.check_output(scale, text=True)
        eventually(lambda: scorers() == 2)
        driver.terminate()
        assert (driver.wait(30), client.workers()["learners"], scorers()) == (0, 0, 0)
        client.delete_project("p")
        assert not list((tmp_path / "s3/bucket").rglob("*.parquet"))
        api.terminate()
        assert api.wait(30) == 0


def test_the_api_reaches_an_external_redis_by_tls_and_password(tmp_path):
    api_port, redis_port = free_port(), free_port()
    secrets = {"mine": {"token": "t"}, "redis": {"url": f"rediss://:word@127.0.0.1:{redis_port}"}}
    values = EXTERNAL | {"api": {"host": "127.0.0.1", "port": api_port}, "archive": {}}
    release = Release(values, secrets)
    api = release.process(release.spec("Deployment")["template"], tmp_path)
    key, certificate, programs = (
        tmp_path / "key",
        tmp_path / "redis-ca/ca.crt",
        from_conda_forge("valkey-server"),
    )
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [programs / "openssl", *request.split(), "-keyout", key, "-out", certificate], check=True
    )
    settings = f"--port 0 --bind 127.0.0.1 --tls-port {redis_port} --tls-auth-clients no"
    files = "--tls-cert-file", certificate, "--tls-key-file", key, "--dir", tmp_path
    settings += " --requirepass word"
    durable = "--appendonly", "yes", "--appendfsync", "always"
    with running([programs / "valkey-server", *settings.split(), *files, *durable]), running(*api):
        eventually(lambda: responds(f"http://127.0.0.1:{api_port}/readyz"))
        assert Client(f"http://127.0.0.1:{api_port}", "t").create_project("p").add([[1.5]]) == ["0"]


@pytest.mark.skipif("KUBERAY_CRDS" not in os.environ, reason="needs a folder of KubeRay's schemas")
def test_a_real_api_server_accepts_the_chart(tmp_path):
    port, etcd_port, peer_port = (free_port() for _ in range(3))
    etcd, key = f"http://127.0.0.1:{etcd_port}", tmp_path / "key"
    subprocess.run(["openssl", "genrsa", "-out", key], check=True)
    (tmp_path / "tokens").write_text('for-tests,admin,admin,"system:masters"\n')
    store = [
        from_conda_forge("etcd") / "etcd",
        "--data-dir",
        tmp_path / "etcd",
        "--log-level",
        "error",
    ]
    store += ["--listen-client-urls", etcd, "--advertise-client-urls", etcd]
    store += ["--listen-peer-urls", f"http://127.0.0.1:{peer_port}"]
    settings = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": tmp_path,
        "token-auth-file": tmp_path / "tokens",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": "https://127.0.0.1",
    }
    api = [from_conda_forge("kubernetes-server") / "kube-apiserver"]
    api += [f"--{name}={value}" for name, value in settings.items()]
    command = [
        from_conda_forge("kubernetes-client") / "kubectl",
        f"--server=https://127.0.0.1:{port}",
    ]
    command += ["--token=for-tests", "--insecure-skip-tls-verify", f"--cache-dir={tmp_path}"]

    def kubectl(words, text=None):
        environment = {"KUBECONFIG": os.devnull}
        return subprocess.run(
            [*command, *words.split()], input=text, capture_output=True, text=True, env=environment
        )

    with running(store), running(api):
        eventually(lambda: kubectl("get namespace default").returncode == 0)
        for path in Path(os.environ["KUBERAY_CRDS"]).glob("*.yaml*"):
            with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
                kubectl("apply --server-side -f -", file.read()).check_returncode()
        eventually(lambda: kubectl("get rayjobs").returncode == 0)
        kubectl("label namespace default pod-security.kubernetes.io/warn=restricted")
        dry_run = "apply --dry-run=server --validate=strict --warnings-as-errors -f -"
        for values in ({}, EXTERNAL):
            done = kubectl(dry_run, Release(values).text)
            assert (done.returncode, "rayjob.ray.io" in done.stdout) == (0, True), done.stderr
        misspelled = Release({}).text.replace("enableInTreeAutoscaling", "autoscaling")
        assert "unknown field" in kubectl(dry_run, misspelled).stderr
