"""Speed through each interface, beside the peers and the ceilings. Needs the `bench` extra."""

import multiprocessing
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import redis
from harness import Truth, answer, command, main, seconds, service, synthetic
from threadpoolctl import threadpool_limits

from samekind import Client, Learner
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


def _memory(server):
    """MB in use by the API, Redis, the learner and the largest scorer."""
    sizes = {"api": psutil.Process(server.pid).memory_info().rss}
    for process in psutil.Process(server.pid).children(recursive=True):
        for mark, name in (
            ("-server ", "redis"),
            ("ray::Learner", "learner"),
            ("ray::Scorer", "scorer"),
        ):
            if mark in process.cmdline()[0] + " " and "gcs" not in process.name():
                sizes[name] = max(sizes.get(name, 0), process.memory_info().rss)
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


def _drained(project):
    while project.status()["backlog"]:
        time.sleep(0.05)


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
            print(f"{width}: {rate:,.0f}; XADD alone {_xadd_rate(server, points):,.0f}")
            print(f"  at 1 million {early}\n  at 10 million {late}", flush=True)


def _produce(rate, stop):
    points, project = synthetic(1_000_000, 64)[0], Client().project("p")
    for chunk in np.split(points, 250) * 20:
        if stop.wait(max(len(chunk) / rate - seconds(project.add, chunk), 0)):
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
    for rate in map(int, os.environ.get("RATES", "0 200000").split()):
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
            print(times.max(0).round())  # DEBUG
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
                "CLI status": lambda p=remote: command("status", p.name),
                "CLI export": lambda p=remote, o=path: command(
                    "export", p.name, "--no-columns", "-o", o
                ),
            }
            print(
                size, "HTTP, CLI", {step: round(seconds(work), 3) for step, work in steps.items()}
            )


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
    main(predict, throughput, crowd, interfaces, page)
