"""Made this folder's files, with a service running. A later format gets a folder of its own."""

import gzip
import json
from pathlib import Path

from samekind import Client, Learner
from samekind.simulation import reply

HERE = Path(__file__).parent
kinds = [("fruit/apple", "fruit/pear", "nut")[index % 3] for index in range(60)]
rows = [
    {
        "code": f"{i:03}",
        "size": len(kind) * 9 + i % 7 / 2,
        "color": ("red", "green", "brown")[i % 3],
    }
    for i, kind in enumerate(kinds)
]
truth = {row["code"]: kind for row, kind in zip(rows, kinds, strict=True)}
options = {"ask": "mixed", "id_column": "code", "strategy": "density"}
client, learner = Client(labeler="simulated"), Learner(labeler="simulated", **options)
for project in (client.create_project("format 1", **options), learner):
    project.add(rows)
    project.import_answers([{"id": row["code"], "label": truth[row["code"]]} for row in rows[:18]])
    for kind in ("pair", "grid", "rule", "label"):
        project.configure(costs={kind: 1})
        [question] = project.ask()
        project.tell(question, reply(question, truth), because=["size"])
    project.undo(question)
    project.assignments()
learner.save(HERE / "learner.bin")
learner.model().save(HERE / "model.bin")
client.backup(HERE / "backup.tar.gz", ["format 1"])
(HERE / "backup.tar.gz").write_bytes(gzip.compress((HERE / "backup.tar.gz").read_bytes()))
(HERE / "expected.json").write_text(
    json.dumps({"rows": rows, "groups": kinds, "answers": 21}) + "\n"
)
