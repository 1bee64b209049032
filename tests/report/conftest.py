"""Fitted models to report on, and a headless browser to open the pages in."""

import json
import os
import select
import shutil
import subprocess
from itertools import count

import numpy as np
import polars as pl
import pytest

import riata

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def houses(tmp_path_factory):
    """A CSV file whose true weights are known, and whose line 19 is its worst row."""
    rng = np.random.default_rng(0)
    area, age = rng.normal(100, 20, 600), rng.normal(40, 10, 600)
    city = rng.choice(["Lyon", "Metz", "Nice"], 600)
    price = 200 + 3 * area - 2 * age + 50 * (city == "Nice") + rng.normal(0, 10, 600)
    price[17] += 55
    columns = {"area": area, "rooms": area / 20 + rng.normal(0, 0.6, 600), "age": age, "city": city}
    columns |= {f"noise{j}": rng.normal(size=600) for j in range(4)}
    path = tmp_path_factory.mktemp("houses") / "houses.csv"
    pl.DataFrame({"id": np.arange(1, 601), **columns, "price": price}).write_csv(path)
    return path


@pytest.fixture(scope="session")
def lasso(houses):
    return riata.fit(houses, model="lasso", rule="1se")


@pytest.fixture(scope="session")
def searched():
    return riata.fit(riata.datasets.apartments(), folds=3)


@pytest.fixture(scope="session")
def descent(houses):
    return riata.fit(houses, model="ols", solver="gd", drop="city")


@pytest.fixture(scope="session")
def comparison(houses):
    return riata.compare(houses, folds=3)


@pytest.fixture(scope="session")
def hostile_names():
    names = ["<script>", r"$\foo$", "[/b]", "it's", "=1+1", "--><img src=x>", "{{ 7*7 }}", "_数量"]
    return [*names, "W" * 300]


@pytest.fixture(scope="session")
def hostile(hostile_names):
    """Each name is a driver and the first few are labels too. A warning names two of them."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, len(hostile_names)))
    labels = rng.integers(3, size=500)
    y = X @ np.linspace(3, 1, X.shape[1]) + labels + rng.normal(size=500)
    columns = dict(zip(hostile_names, X.T, strict=True))
    columns |= {"</style><b>": 2 * X[:, 0], "kind": np.array(hostile_names)[labels]}
    return riata.fit(pl.DataFrame(columns | {"</title><i>$y$": y}), l1_ratio=0.5)


@pytest.fixture(scope="session")
def hostile_terms(hostile_names):
    """Such names in a curve, in both drawings of a pair, and as levels."""
    rng = np.random.default_rng(1)
    a, b, few, many = (
        *rng.normal(size=(2, 800)),
        rng.integers(3, size=800),
        rng.integers(9, size=800),
    )
    labels, (first, second) = np.array(hostile_names), (hostile_names[1], hostile_names[-1])
    y = a**2 + a * (few - 1) + b * (many - 4) / 3 + many / 3 + rng.normal(0, 0.3, 800)
    columns = {first: a, second: b, "<i>few": labels[few], "$\\many$": labels[many], "y": y}
    return riata.fit(pl.DataFrame(columns), folds=3)


class Browser:
    """Chromium, driven through a pair of pipes. It can resolve no host."""

    def __init__(self, program, profile):
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        flags += ["--disable-background-networking", "--no-proxy-server", "--disable-gpu"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--hide-scrollbars"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # which Chromium requires of root
        # The protocol is spoken on descriptors 3 and 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
        alone = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
        self.process = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | alone
        )
        self.events, self._unread, self._ids, self._tab = [], b"", count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _next(self):
        while b"\0" not in self._unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "the browser hangs"
            more = self.process.stdout.read(2**20)
            assert more, "the browser has quit"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": next(self._ids), "method": method, "params": params, **self._tab}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._next()).get("id") != message["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self._next()

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"][
            "value"
        ]

    def close(self):
        self.process.stdin.close()  # on which it quits
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.stdout.close()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None or os.name != "posix":
        pytest.skip("no Chromium or Chrome on PATH")
    running = Browser(program, tmp_path_factory.mktemp("profile"))
    yield running
    running.close()
