"""Real databases, each with a table `rows` that holds a data frame."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pytest

TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp"}


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, frame, table="rows"):
        def quoted(name):
            return '"' + name.replace('"', '""') + '"'

        def kind(dtype):
            return TYPES.get(dtype.kind, "text") + "tz" * bool(getattr(dtype, "tz", None))

        def literal(cell):
            return "NULL" if pd.isna(cell) else "'" + str(cell).replace("'", "''") + "'"

        columns = ", ".join(f"{quoted(name)} {kind(frame[name].dtype)}" for name in frame)
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        if self.dialect == "sqlite":
            rows = [[str(c) if isinstance(c, pd.Timestamp) else c for c in row] for row in rows]
            marks = ", ".join("?" * frame.shape[1])
            self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)
        else:
            values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
            self.connection.execute(f"INSERT INTO {quoted(table)} VALUES {values}")

    def select(self, query):
        cursor = self.connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])


@pytest.fixture(scope="session")
def postgresql():
    """A server of its own, which listens only on a socket in its temporary folder."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not installed:
        pytest.skip("Debian's postgresql is not installed")
    user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            command = [installed[-1].with_name(program), "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, timeout=120)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--no-sync", "--auth=trust", "--username=tests", "-E", "UTF8", "--no-locale")
        options = f"-c listen_addresses= -k {folder} -p 5432 -F"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
        try:
            address = {"host": folder, "port": 5432, "user": "tests", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                connection.execute("SET jit = off")
                connection.execute("SET TimeZone = 'Asia/Tokyo'")
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def database(request):
    if request.param == "postgresql":
        yield Database(request.param, request.getfixturevalue("postgresql"))
        return
    with closing(
        {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    ) as opened:
        yield Database(request.param, opened)
