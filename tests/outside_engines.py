"""Fixtures that start and stop PostgreSQL, MariaDB and Spark, which only this computer can reach."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of its own, which ends with the tests."""
    import psycopg

    programs = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None) or Path(shutil.which("pg_ctl"))
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [programs, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        control("initdb", "-o", "--auth=trust --username=tester --encoding=UTF8 --locale=C --no-sync")
        control("start", "--wait", "--log", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off")
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True
            ) as link:
                yield link
        finally:
            control("stop", "--mode=immediate")


@pytest.fixture(scope="session")
def mariadb():
    """A connection to a server of its own, which listens only on a socket in a temporary folder."""
    import pymysql

    with tempfile.TemporaryDirectory() as folder:
        settings = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        settings += ["--innodb-log-file-size=4M", "--skip-networking", "--skip-grant-tables"]
        Path(folder, "data", "tests").mkdir(parents=True)
        address = Path(folder, "socket")
        program = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
        command = [program, *settings, f"--socket={address}", f"--pid-file={folder}/pid", f"--log-error={folder}/log"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while not address.exists():
                    assert server.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.05)
                with pymysql.connect(unix_socket=str(address), database="tests", charset="utf8mb4") as link:
                    yield link
            finally:
                server.kill()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session, in a time zone that shows up any code that leans on UTC."""
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
