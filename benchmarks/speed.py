"""Speed through each interface, beside the peers and the ceilings. Needs the `bench` extra."""

import gc
import multiprocessing
import runpy
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import redis
from harness import Truth, answer, command, main, seconds, service, synthetic
from threadpoolctl import threadpool_limits

from samekind import Client, Learner, registry
from samekind.data import items, tables
from samekind.simulation import reply

ANSWERS = 300


def _best_rate(work, rows):
    return rows / min(seconds(work) for _ in range(5))


def _trained(project, rows, labels):
    project.add(rows)
    answer(project, Truth(labels), ANSWERS, 10)
    project.model()
    return project


def _activeml(points, labels, unseen, expected):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.stream import VariableUncertainty
    from sklearn.linear_model import LogisticRegression

    model = SklearnClassifier(LogisticRegression(max_iter=500), classes=np.unique(labels))
    model.fit(points[:ANSWERS], labels[:ANSWERS])
    strategy = VariableUncertainty(random_state=0)
    rate = _best_rate(lambda: strategy.query(unseen, model), len(unseen))
    return rate, np.mean(model.predict(unseen) == expected)


def _river(points, labels, unseen, expected):
    from river import active, linear_model

    model = active.EntropySampler(linear_model.SoftmaxRegression(), seed=0)
    for row, label in zip(points[:ANSWERS].tolist(), labels.tolist(), strict=False):
        model.learn_one(dict(enumerate(row)), label)
    rows = [dict(enumerate(row)) for row in unseen[:1000].tolist()]
    rate = _best_rate(lambda: [model.query_one(row) for row in rows], len(rows))
    return rate, np.mean([model.predict_one(row) for row in rows] == expected[:1000])


def _mixed(points):
    columns = {f"x{i}": points[:, i] for i in range(12)}
    names = np.array(["low", "middle", "high"])
    return pa.table(
        columns | {f"c{i}": names[np.digitize(points[:, i], [-1, 1])] for i in range(12, 16)}
    )


def _ours(points, labels, unseen, expected):
    learner = _trained(Learner(ask="label"), points, labels)
    rate = _best_rate(lambda: learner.predict(unseen), len(unseen))
    return rate, np.mean(
        np.array(learner.predict(unseen)["group"].to_pylist()) == expected.astype(str)
    )


def predict(data):
    """rows a second and accuracy of `Learner.predict` and the peers, on one core"""
    for width in (16, 64, 384):
        known, unseen = synthetic(20_000, width), synthetic(200_000, width, seed=1)
        with threadpool_limits(1):
            for name, peer in {"samekind": _ours, "activeml": _activeml, "river": _river}.items():
                print(
                    "{:>4} {:9}{:>12,.0f}  {:.3f}".format(width, name, *peer(*known, *unseen)),
                    flush=True,
                )
            if width == 16:
                result = _ours(_mixed(known[0]), known[1], _mixed(unseen[0]), unseen[1])
                print("mixed samekind{:>12,.0f}  {:.3f}".format(*result))


def _part(process):
    title = process.cmdline()[0]
    marks = {"ray::Learner": "learner", "ray::Scorer": "scorer", "-server ": "redis"}
    return next((part for mark, part in marks.items() if mark in f"{title} "), None)


def _memory(server):
    """MB in use by the API, Redis, the learner and the largest scorer."""
    sizes = {"api": psutil.Process(server.pid).memory_info().rss}
    for process in psutil.Process(server.pid).children(recursive=True):
        if part := _part(process):
            sizes[part] = max(sizes.get(part, 0), process.memory_info().rss)
    return {name: round(size / 1e6) for name, size in sorted(sizes.items())}


def _xadd_rate(server, points):
    [url] = {
        process.environ()["SAMEKIND_REDIS_URL"]
        for process in psutil.Process(server.pid).children()
        if "samekind_workers" in process.cmdline()
    }
    client, shards = redis.from_url(url), np.array_split(points, points.nbytes >> 18)
    took = seconds(
        lambda: [client.xadd("ceiling", {"rows": s.tobytes()}, maxlen=256) for s in shards]
    )
    client.delete("ceiling")
    return len(points) / took


def _backlog(project):
    return project.status()["backlog"]


def _drained(project, down_to=0):
    while _backlog(project) > down_to:
        time.sleep(0.1)


def throughput(data):
    """rows a second from `Client.add` to scored and archived, over 10 million, and memory in MB"""
    for width in (16, 64):
        points, labels = synthetic(1_000_000, width)
        with service() as server:
            project = _trained(Client().create_project("p", ask="label"), points[:20_000], labels)
            start = time.perf_counter()
            for million in range(10):
                project.add(points)
                if not million:
                    early = _memory(server)
            _drained(project)
            rate, late = 1e7 / (time.perf_counter() - start), _memory(server)
            ceiling = np.median([_xadd_rate(server, points) for _ in range(5)])
            print(f"{width}: {rate:,.0f}; XADD alone {ceiling:,.0f}")
            print(f"  at 1 million {early}\n  at 10 million {late}", flush=True)


def _cpu_seconds(server):
    spent = dict.fromkeys(("learner", "redis"), 0.0)
    for process in psutil.Process(server.pid).children(recursive=True):
        if (part := _part(process)) in spent:
            spent[part] += sum(process.cpu_times()[:2])
    return np.array(list(spent.values()))


def scorers(data):
    """rows a second with which one and two scorers drain a backlog, and what that costs others"""
    words = np.random.default_rng(0).choice(["card", "lost", "my", "why", "rate", "fee"], (8000, 9))
    texts, (points, labels) = [" ".join(row) for row in words], synthetic(3_000_000, 64)
    with service("--backlog-mb", "1024", "--max-workers", "2") as server:
        client = Client()
        numbers = _trained(client.create_project("numbers", ask="label"), points[:20_000], labels)
        text = client.create_project("text")
        for name, project, rows in (("text", text, texts), ("64 features", numbers, points)):
            for count in (1, 2):
                _scaled(client, 0)
                project.add(rows)
                _scaled(client, count)
                # From when a fifth is done, so that every scorer has started and loaded its model.
                _drained(project, len(rows) * 0.8)
                left, start, before = _backlog(project), time.perf_counter(), _cpu_seconds(server)
                _drained(project)
                took = time.perf_counter() - start
                learner, store = (_cpu_seconds(server) - before) / took / count
                print(
                    f"{name}, {count}: {left / took:,.0f}; each takes {learner:.1%} of a core",
                    end="",
                )
                print(f" in the learner and {store:.1%} in Redis", flush=True)


def _scaled(client, count):
    client.scale(count, count)
    while len(client.workers()["scorers"]) != count:
        time.sleep(0.05)


def _produce(rate, stop):
    points, project = synthetic(1_000_000, 64)[0], Client().project("p")
    due = time.perf_counter()
    for chunk in np.split(points, 125) * 20:
        project.add(chunk)
        if stop.wait((due := due + len(chunk) / rate) - time.perf_counter()):
            return


def _until_live():
    """Seconds from an answer that founds a group until the scorers' model has it."""
    project = Client(labeler="founder").project("p")
    [question] = project.ask()
    start, name = time.perf_counter(), f"new {question.id}"
    project.tell(question, name)
    project.model()
    took = time.perf_counter() - start
    project.undo(question)
    return took


def crowd(data):
    """ms to answer and get the next question: 50 labelers, each once a second, while rows come"""
    points, labels = synthetic(1_000_000, 64)
    for rate in (0, 200_000, 500_000):
        with service():
            project = _trained(Client().create_project("p", ask="label"), points, labels)
            stop = multiprocessing.Event()
            producer = multiprocessing.Process(target=_produce, args=(rate, stop))
            team = [Client(labeler=f"simulated-{number}").project("p") for number in range(50)]

            def label(mine, question, due):
                times = []
                for turn in range(30):
                    time.sleep(max(0, due + turn - time.perf_counter()))
                    start = time.perf_counter()
                    mine.tell(question, reply(question, Truth(labels)))
                    [question] = mine.ask()
                    times.append(time.perf_counter() - start)
                return times

            gc.freeze()  # So that pauses of this process are not counted.
            if rate:
                producer.start()
            with ThreadPoolExecutor(50) as pool:
                firsts = list(pool.map(lambda mine: mine.ask()[0], team))
                before, start = project.status()["items"], time.perf_counter()
                rounds = pool.map(label, team, firsts, start + 2 + np.arange(50) / 50)
                live = [time.sleep(2.5) or _until_live() for _ in range(8)]
                times = 1000 * np.array(list(rounds))
            came = (project.status()["items"] - before) / (time.perf_counter() - start)
            stop.set()
            if rate:
                producer.join()
            print(
                "{:,.0f} rows/s: median {:.0f}, p90 {:.0f}, p99 {:.0f}".format(
                    came, *np.quantile(times, [0.5, 0.9, 0.99])
                ),
                f"; in the model after {np.median(live):.2f} s, at worst {max(live):.2f}",
                sep="",
            )


def interfaces(data):
    """seconds for each feature on 1,000 and on 1,000,000 items of 16 features"""
    print(f"--help {min(seconds(command, '--help') for _ in range(5)):.2f}")
    start = time.perf_counter()
    with service() as server:
        Client().create_project("first").add([{"x": 1}])
        print(f"serve, until it takes items {time.perf_counter() - start:.2f}")
        Client().project("first").assignments()
        tar = server.folder / "backup.tar"
        for size in (1000, 1_000_000):
            points, labels = synthetic(size, 16)
            remote, path = (
                Client().create_project(f"p{size}", ask="label"),
                server.folder / "out.csv",
            )
            for name, project in (("Learner", Learner(ask="label")), ("Client", remote)):
                steps = {
                    "add": (project.add, points),
                    "first ask": (project.ask,),
                    "50 answers": (answer, project, Truth(labels), 50),
                    "assignments": (project.assignments,),
                    "status": (project.status,),
                    "predict 1": (project.predict, points[:1]),
                    "predict all": (project.predict, points),
                    "import": (project.import_answers, [{"id": "5", "label": str(labels[5])}]),
                    "answers": (project.answers,),
                    "delete": (project.delete_items, ["7"]),
                }
                print(size, name, {step: round(seconds(*work), 3) for step, work in steps.items()})
            steps = {
                "search": lambda p=remote: p.request("POST", "/search", json={"text": "none"}),
                "overview": lambda p=remote: p.request("GET", "/overview?members=true"),
                "move": lambda p=remote: p.request("POST", "/moves", json={"ids": ["9"]}),
                "metrics": lambda: Client().connection.request("GET", "/metrics"),
                "CLI backup": lambda p=remote, o=tar: command("backup", p.name, "-o", o),
                "CLI restore": lambda p=remote, o=tar: command(
                    "restore", o, "--data-dir", o.parent / p.name
                ),
                "CLI status": lambda p=remote: command("status", p.name),
                "CLI export": lambda p=remote, o=path: command(
                    "export", p.name, "--no-columns", "-o", o
                ),
            }
            print(
                size, "HTTP, CLI", {step: round(seconds(work), 3) for step, work in steps.items()}
            )


def methods(data):
    """ms for an answer and the next question, and rows a second that a scorer rates, by method"""
    (points, labels), shard = synthetic(20_000, 16), synthetic(50_000, 16, seed=1)[0]
    shard = items.numbered(tables.to_table(shard), 0)
    variants = [{"strategy": name} for name in registry.names("strategy")]
    variants += [{"clusterer": name} for name in ("mpck", "feature-select")]
    for options in [*variants, {"batch": "matching"}, {"ask": "mixed"}]:
        with threadpool_limits(1):
            learner = Learner(**options)
            learner.add(points)
            answer(learner, Truth(labels), 70, 10)
            turn = np.median([seconds(answer, learner, Truth(labels), 1) for _ in range(15)])
            model = learner.model()
            rate = len(shard) / seconds(model.score, shard, True)
        print(f"{options}: {1000 * turn:.0f} ms, {rate:,.0f} rows/s", flush=True)


def refusals(data):
    """seconds to refuse each request of `tests/oversized.py`"""
    cases = runpy.run_path(str(Path(__file__).parents[1] / "tests/oversized.py"))["CASES"]
    with service():
        client = Client()
        client.create_project("warm").add([[0.5]])
        client.project("warm").assignments()
        client.create_project("p")
        for name, (kind, body, _) in cases.items():
            headers = {"Content-Type": kind, "Authorization": f"Bearer {client.connection.token}"}
            reply = client.connection.http.post(
                "/v1/projects/p/items", content=body(), headers=headers
            )
            print(f"{name:20}{reply.status_code} {reply.elapsed.total_seconds():.2f}")


_PRESS = """async (key) => {
  const stage = document.querySelector(".question"), before = stage.dataset.question;
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const frame = () => new Promise(requestAnimationFrame);
  do await frame(); while (!stage.dataset.question || stage.dataset.question === before);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}"""


def page(data):
    """ms from a key press until the next question is painted, with 1,000,000 items"""
    from playwright.sync_api import sync_playwright

    points, labels = synthetic(1_000_000, 16)
    with service(), sync_playwright() as playwright:
        project = Client().create_project("p")
        project.add(points)
        project.assignments()
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(project.invite())
        tab.get_by_label("Your name").fill("simulated")
        tab.keyboard.press("Enter")
        tab.wait_for_timeout(3000)
        times = []
        for _ in range(150):
            first, second = (int(t.split()[1]) for t in tab.locator("thead th").all_inner_texts())
            times.append(tab.evaluate(_PRESS, "y" if labels[first] == labels[second] else "n"))
            tab.wait_for_timeout(300)
        print(f"median {np.median(times):.0f}, p95 {np.quantile(times, 0.95):.0f}")


if __name__ == "__main__":
    main(predict, throughput, scorers, crowd, interfaces, methods, refusals, page)
