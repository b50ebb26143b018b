"""Made this folder's files, with a service running. A later format gets a folder of its own."""

import gzip
import json
from pathlib import Path

from samekind import Client, Learner
from samekind.simulation import reply

HERE = Path(__file__).parent
# Stripes that only a classifier of every answer tells apart, so that the model has one.
kinds = [("fruit/apple", "fruit/pear", "nut")[index // 10 % 3] for index in range(420)]
rows = [
    {"code": f"{i:03}", "size": i + i // 10 * 5 + 0.5, "color": ("red", "green")[i * i // 7 % 2]}
    for i in range(len(kinds))
]
truth = {row["code"]: kind for row, kind in zip(rows, kinds, strict=True)}
options = {"ask": "mixed", "id_column": "code", "strategy": "density"}
client, learner = Client(labeler="simulated"), Learner(labeler="simulated", **options)
for project in (client.create_project("format 2", **options), learner):
    project.add(rows)
    known = [rows[i * 101 % len(rows)]["code"] for i in range(len(rows) - 12)]
    project.import_answers([{"id": code, "label": truth[code]} for code in known])
    for kind in ("pair", "rule", "label"):
        project.configure(costs={kind: 1})
        [question] = project.ask()
        project.tell(question, reply(question, truth), because=["size"])
    project.undo(question)
    project.move(["000"], "fruit/apple")
    assert project.assignments()["group"].to_pylist() == kinds
assert learner.model().cascade.classifier is not None
learner.save(HERE / "learner.bin")
learner.model().save(HERE / "model.bin")
client.backup(HERE / "backup.tar.gz", ["format 2"])
(HERE / "backup.tar.gz").write_bytes(gzip.compress((HERE / "backup.tar.gz").read_bytes()))
expected = {"rows": rows, "groups": kinds, "answers": learner.status()["answers"]}
expected["predicted"] = learner.model().predict(rows).tolist()
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")
