"""Servers that tests and benchmarks start for themselves: on loopback, in temporary folders."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

USER, PASSWORD = "farout", "s3cret@pw"
LOGIN = "farout:s3cret%40pw"
STARTING = 90
"""The seconds that a server may take to start."""


def program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"]))
    if found is None:
        raise RuntimeError(f"{name} is not installed. See .ci/run for the packages.")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _home():
    """A folder, and how to run a program in it. Database servers refuse to run as root."""
    with tempfile.TemporaryDirectory(prefix="farout-server-") as folder:
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            how["user"] = "nobody"
        yield Path(folder), how


@contextmanager
def _running(command, how, answers, stop=signal.SIGTERM):
    with subprocess.Popen(command, **how) as server:
        try:
            deadline = time.monotonic() + STARTING
            while not answers():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start.")
                time.sleep(0.1)
            yield
        finally:
            server.send_signal(stop)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def postgresql():
    """Gives its URL, without a database."""
    port = str(free_port())
    with _home() as (folder, how):
        (folder / "password").write_text(PASSWORD)
        options = f"-D data -N -E UTF8 --locale=C -A scram-sha-256 -U {USER} --pwfile=password"
        subprocess.run([program("initdb"), *options.split()], check=True, **how)
        options = f"-D data -F -h 127.0.0.1 -p {port} -k {folder} -c TimeZone=UTC"
        ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", port]
        command = [program("postgres"), *options.split()]
        with _running(command, how, lambda: not subprocess.call(ready), signal.SIGINT):
            yield f"postgresql://{LOGIN}@127.0.0.1:{port}"


@contextmanager
def mariadb():
    port = free_port()
    with _home() as (folder, how):
        shared = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        # A server that starts deletes the temporary tables in its folder, even another's.
        shared.append(f"--tmpdir={folder}")
        subprocess.run(
            [program("mariadb-install-db"), *shared, "--skip-test-db"], check=True, **how
        )
        (folder / "start.sql").write_text(
            f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;"
        )
        options = (
            f"--bind-address=127.0.0.1 --port={port} --socket={folder}/socket --skip-name-resolve "
            f"--init-file={folder}/start.sql --character-set-server=utf8mb4"
        )
        command = [program("mariadbd"), *shared, *options.split()]
        # It listens before it is ready, and a SIGTERM that comes then can leave it hanging.
        with _running(command, how, lambda: _listens(port), signal.SIGKILL):
            yield f"mariadb://{LOGIN}@127.0.0.1:{port}"


@contextmanager
def s3():
    """Gives the environment that leads a client to it, and to no other address."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ALLOW_HTTP": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    how = {
        "env": os.environ | environment,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    with _running(command, how, lambda: _listens(port)):
        yield environment
