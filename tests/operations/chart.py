"""Render the Helm chart, and run its containers as plain processes."""

import base64
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from samekind_service.launcher.embedded_redis import from_conda_forge

CHART = Path(__file__).parents[2] / "deploy/chart"


def helm_template(values):
    command = [from_conda_forge("kubernetes-helm") / "helm", "template", "test", CHART, "-f", "-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


class Release:
    def __init__(self, values, secrets=None):
        done = helm_template(values)
        assert done.returncode == 0, done.stderr
        self.text = done.stdout
        self.objects = [each for each in yaml.safe_load_all(self.text) if each]
        self.secrets = dict(secrets or {})
        for secret in self.having("Secret"):
            decoded = {
                key: base64.b64decode(value).decode() for key, value in secret["data"].items()
            }
            self.secrets[secret["metadata"]["name"]] = decoded

    def having(self, kind):
        return [each for each in self.objects if each["kind"] == kind]

    def spec(self, kind):
        [found] = self.having(kind)
        return found["spec"]

    def process(self, pod, folder, command=None):
        """The command and environment of a pod's container, as the kubelet would work them out.

        Services become loopback, and volumes become folders under `folder`.
        """
        [container] = pod["spec"]["containers"]
        hosts = "|".join(service["metadata"]["name"] for service in self.having("Service"))
        mounts = {mount["mountPath"]: folder / mount["name"] for mount in container["volumeMounts"]}
        settings = {}
        for source in container.get("envFrom", ()):
            settings |= self.secrets[source["secretRef"]["name"]]

        def local(text):
            text = re.sub(r"\$\((\w+)\)", lambda match: settings[match[1]], text)
            text = re.sub(rf"(?<=@)({hosts})(?=:)", "127.0.0.1", text)
            return re.sub(rf"(?:^|(?<==))({'|'.join(mounts)})", lambda m: str(mounts[m[1]]), text)

        for place in mounts.values():
            place.mkdir(parents=True, exist_ok=True)
        for entry in container["env"]:
            if reference := entry.get("valueFrom", {}).get("secretKeyRef"):
                settings[entry["name"]] = self.secrets[reference["name"]][reference["key"]]
            else:
                settings[entry["name"]] = local(entry["value"])
        path = [Path(sys.executable).parent, from_conda_forge("valkey-server"), os.environ["PATH"]]
        # As if the image held the text encoder, which would otherwise be downloaded again.
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        settings |= {"PATH": os.pathsep.join(map(str, path)), "HF_HOME": models}
        return list(map(local, command or container.get("command", ()))), os.environ | settings
