"""Dask, on a real cluster of worker processes on loopback."""

import gzip
import logging
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from houses import houses
from policies import policies, settings
from same_model import assert_same_model, write_parts
from series import shops

import riata
from riata.api.running import fit_with
from riata.model.csv_predictions import predict_file
from riata.options.catalogue import options_from
from riata.passes.workers import cluster as on_cluster
from riata.watcher import Watcher

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TABLE = houses(1200)
OPTIONS = {"weight": "w", "group": "street", "folds": 4, "test_size": 0.2}
CUTS = list(range(100, 1200, 100))  # more parts than one merge takes


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scheduler(client):
    return client.scheduler.address


@pytest.fixture(scope="module")
def expected():
    return riata.fit(TABLE, **OPTIONS)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_on_a_cluster(scheduler, expected, tmp_path, suffix):
    files = write_parts(TABLE, tmp_path, CUTS, suffix)
    assert_same_model(riata.fit(files, scheduler=scheduler, **OPTIONS), expected)
    assert np.array_equal(expected.predict(files, scheduler=scheduler), expected.predict(TABLE))


@pytest.mark.parametrize("sampled", [False, True])
def test_a_cluster_finds_the_same_terms(scheduler, tmp_path, monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr("riata.workflow.searching.SEARCHED_ROWS", 900)
    sales = riata.datasets.apartments(1200)
    sales = sales.with_columns(condition=pl.format("{} no. {}", "condition", pl.row_index()))
    files = write_parts(sales, tmp_path, CUTS)
    local = riata.fit(files, folds=4)
    assert {"curve", "pair", "words"} <= {term["kind"] for term in local.summary()["terms"]}
    assert_same_model(riata.fit(files, folds=4, scheduler=scheduler), local)


@pytest.mark.parametrize("where", ["threads", "current client", "address"])
def test_a_dask_frame(client, scheduler, expected, where):
    frame = dd.from_pandas(TABLE.to_pandas(), npartitions=5)
    given = {"scheduler": scheduler} if where == "address" else {}
    with client.as_current() if where == "current client" else nullcontext():
        model = riata.fit(frame, **OPTIONS | given)
        assert np.array_equal(expected.predict(frame, **given), expected.predict(TABLE))
    assert_same_model(model, expected)
    remote = any("on the cluster" in note for note in model.summary()["notes"])
    assert remote == (where != "threads")


def test_one_file_that_would_fit_in_memory_is_still_shared_out(scheduler, expected, tmp_path):
    TABLE.write_parquet(tmp_path / "t.parquet", row_group_size=100)
    model = riata.fit(tmp_path / "t.parquet", scheduler=scheduler, memory_limit="400KB", **OPTIONS)
    (note,) = (note for note in model.summary()["notes"] if "on the cluster" in note)
    assert int(note.split()[2]) > 1
    assert_same_model(model, expected)


def test_a_frame_in_memory_can_be_sent(scheduler, expected):
    assert_same_model(riata.fit(TABLE, scheduler=scheduler, **OPTIONS), expected)


def test_a_cluster_decides_on_time_order_as_memory_does(scheduler, tmp_path):
    files = write_parts(shops(), tmp_path, [100, 333], "csv")
    here, there = (riata.fit(files, folds=2, **each) for each in ({}, {"scheduler": scheduler}))
    assert there.summary()["time"] == here.summary()["time"] is not None
    assert there.predict(shops()) == pytest.approx(here.predict(shops()))


def test_many_parts_are_merged_in_order(client):
    items = list(range(203))
    cluster = on_cluster.Cluster(client, Watcher(), 2**30)
    merged = cluster.reduce("", lambda i: [i], items, lambda a, b: a + b)
    assert merged == items


def test_a_killed_worker_changes_nothing(client, scheduler, expected, tmp_path):
    import psutil

    client.wait_for_workers(2)
    victim = next(iter(client.run(os.getpid).values()))
    killed = []

    class Killer(Watcher):
        def progress(self, label, done, total):
            if label == "Summing" and done == 3 and not killed:
                psutil.Process(victim).kill()
                killed.append(victim)

    options = options_from(OPTIONS | {"scheduler": scheduler})
    assert_same_model(fit_with(write_parts(TABLE, tmp_path, CUTS), options, Killer()), expected)
    assert killed and victim not in client.run(os.getpid).values()


def test_a_corrupt_partition_is_named_and_nothing_is_written(scheduler, expected, tmp_path):
    files = write_parts(TABLE, tmp_path, CUTS, "parquet")
    content = bytearray((broken := tmp_path / "part-09.parquet").read_bytes())
    content[4:1500] = bytes(1496)  # the footer stays, so only a worker finds out
    broken.write_bytes(content)
    before, options = set(tmp_path.iterdir()), options_from({"scheduler": scheduler})
    with pytest.raises(riata.InputError, match=r"part-09\.parquet"):
        riata.fit(files, scheduler=scheduler, output=tmp_path / "m.json", **OPTIONS)
    with pytest.raises(riata.InputError, match=r"part-09\.parquet"):
        predict_file(expected, files, output=tmp_path / "p.csv", options=options)
    assert set(tmp_path.iterdir()) == before


def test_a_bad_row_on_a_worker_is_named_by_file_and_line(scheduler, tmp_path):
    table = TABLE.with_columns(TABLE["w"].clone().scatter(705, -1.0))
    with pytest.raises(riata.InputError, match=r"part-07\.csv line 7: the weight"):
        riata.fit(write_parts(table, tmp_path, CUTS), scheduler=scheduler, **OPTIONS)


def test_files_whose_columns_disagree_are_named(scheduler, tmp_path):
    files = write_parts(TABLE, tmp_path, CUTS)
    TABLE.rename({"area": "size"}).write_csv(tmp_path / "part-04.csv")
    with pytest.raises(riata.InputError, match=r"part-04\.csv.*lacks 'area'"):
        riata.fit(files, scheduler=scheduler, **OPTIONS)


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(on_cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:  # holds a port on which nothing listens
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(riata.InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            riata.fit(TABLE, scheduler=address, output=tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


def test_a_local_cluster_is_started_and_closed(expected, tmp_path):
    import multiprocessing

    before = set(multiprocessing.active_children())
    files = write_parts(TABLE, tmp_path, [600])
    assert_same_model(riata.fit(files, scheduler="local", threads=1, **OPTIONS), expected)
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("loss", ["logistic", "poisson", "gamma", "tweedie", "huber"])
def test_every_loss_on_a_cluster(scheduler, tmp_path, loss):
    table = policies(700).with_columns(huber="gamma")
    options = settings(loss) | {"alphas": "0.01,0.1", "l1_ratio": 1, "folds": 2}
    if loss == "huber":
        options |= {"exposure": None, "alphas": "0.1", "folds": 0}
    remote = riata.fit(write_parts(table, tmp_path, [300]), scheduler=scheduler, **options)
    held = riata.fit(table, **options)
    assert remote.summary()["gap"] <= 1e-9
    assert remote.predict(table) == pytest.approx(held.predict(table), rel=1e-5)


def test_a_script_without_a_main_guard_can_start_a_cluster(tmp_path):
    TABLE.write_csv(tmp_path / "houses.csv")
    (tmp_path / "script.py").write_text(
        "import os, riata\n"
        "model = riata.fit('houses.csv', model='ols', scheduler='local', threads=1)\n"
        "print(os.environ.get('PYTHONHASHSEED'), os.environ.get('POLARS_MAX_THREADS'))\n"
    )
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    unchanged = f"{os.environ.get('PYTHONHASHSEED')} {os.environ.get('POLARS_MAX_THREADS')}\n"
    assert (run.returncode, run.stdout, run.stderr) == (0, unchanged, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_packed_file_is_read_here_if_the_workers_cannot_see_its_copy(
    scheduler, expected, tmp_path, monkeypatch
):
    packed = tmp_path / "houses.csv.gz"
    packed.write_bytes(gzip.compress(TABLE.write_csv().encode()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", "/proc/self/cwd")  # another folder in each process
    model = riata.fit(packed, scheduler=scheduler, **OPTIONS)
    assert any("cannot see the copy" in note for note in model.summary()["notes"])
    assert_same_model(model, expected)


def test_without_dask_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "riata.passes.workers.cluster")
    monkeypatch.delattr("riata.passes.workers.cluster")
    with pytest.raises(riata.InputError, match=r"pip install 'riata\[dask\]'"):
        riata.fit(TABLE, scheduler="local")
