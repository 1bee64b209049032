"""Real databases to run queries on. PostgreSQL is started on loopback, for these tests alone."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import duckdb
import numpy as np
import polars as pl
import pytest

TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Int64: "INTEGER",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TIMESTAMP",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Duration: "INTERVAL",
    pl.String: "VARCHAR",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Database:
    driver: ModuleType
    address: str
    dialect: str | None
    schema: str

    @property
    def error(self):
        return self.driver.Error

    def predictions(self, sql, frame, table="data"):
        """Run a query on a new table of these rows."""
        table = ".".join(map(quoted, table.split(".")))
        columns = ", ".join(f"{quoted(n)} {TYPES[type(t)]}" for n, t in frame.schema.items())
        mark = "%s" if self.dialect == "postgres" else "?"
        rows = ", ".join([f"({', '.join([mark] * frame.width)})"] * frame.height)
        cells = [cell for row in frame.rows() for cell in row]
        if self.driver is sqlite3:
            cells = [c if isinstance(c, int | float | None) else str(c) for c in cells]
        # Nothing is committed, so the server is left as it was.
        with closing(self.driver.connect(self.address)) as connection:
            connection.execute(f"CREATE TABLE {table} ({columns})")
            connection.execute(f"INSERT INTO {table} VALUES {rows}", cells)
            cursor = connection.execute(sql)
            assert [entry[0] for entry in cursor.description] == [*frame.columns, "prediction"]
            return np.array([row[-1] for row in cursor.fetchall()], float)


@pytest.fixture(scope="session")
def postgres_address():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if found[0] is None:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found[0]).parent
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "-U", "riata", "-A", "trust", "-E", "UTF8", "--locale=C")
        settings = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", settings, "start")
        try:
            yield f"host=127.0.0.1 port={port} user=riata dbname=postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "sqlite-default", "duckdb-default"])
def database(request):
    name, _, default = request.param.partition("-")
    if name == "postgres":
        address = request.getfixturevalue("postgres_address")
        return Database(pytest.importorskip("psycopg"), address, name, "public")
    driver = sqlite3 if name == "sqlite" else duckdb
    return Database(driver, ":memory:", None if default else name, "main")
