"""Runs three replicas behind Traefik, kills one and upgrades another under load, and expects every request to be answered.

Needs amber-serve and traefik on the PATH.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

HERE = Path(__file__).parent
HOST, CLIENTS, PATIENCE = "127.0.0.1", 8, 60
REQUEST = json.loads((HERE / "../digits/request.json").read_text())


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)


def is_ready(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=PATIENCE)) as connection:
        connection.request("GET", "/v2/health/ready")
        return connection.getresponse().status == 200
    return False


def ask(connection: HTTPConnection) -> str:
    """Returns the version that gave the right answer, or what went wrong."""
    connection.request("POST", "/v2/models/digits/infer", json.dumps(REQUEST))
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        return f"{response.status} {body[:100]!r}"
    answer = json.loads(body)
    return f"version {answer['model_version']}" if answer["outputs"][0]["data"] == [7] else f"wrong: {answer}"


class Load:
    """Clients that ask without pause, and never retry."""

    def __init__(self, port: int) -> None:
        self.port, self.stopped = port, False
        self.outcomes: list[str] = []
        self.threads = [threading.Thread(target=self.work, daemon=True) for _ in range(CLIENTS)]
        for thread in self.threads:
            thread.start()

    def work(self) -> None:
        with closing(HTTPConnection(HOST, self.port, timeout=PATIENCE)) as connection:
            while not self.stopped:
                try:
                    self.outcomes.append(ask(connection))
                except Exception as error:
                    self.outcomes.append(repr(error))
                    connection.close()

    def run_a_while(self) -> None:
        goal = len(self.outcomes) + 500
        wait_for("answers", lambda: len(self.outcomes) >= goal)

    def stop(self) -> Counter[str]:
        self.stopped = True
        for thread in self.threads:
            thread.join()
        return Counter(self.outcomes)


def main(stack: ExitStack) -> None:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    front, *ports = free_ports(4)

    def start(*command: object) -> subprocess.Popen[bytes]:
        process = stack.enter_context(subprocess.Popen(list(map(str, command))))
        stack.callback(process.kill)
        return process

    def replica(port: int, version: int) -> subprocess.Popen[bytes]:
        folder = scratch / f"release{version}"
        (folder / f"digits/{version}").mkdir(parents=True, exist_ok=True)
        if not (artifact := folder / f"digits/{version}/model.bc").exists():
            shutil.copy(HERE / "../digits/digits.bc", artifact)
        process = start("amber-serve", folder, f"--http={HOST}:{port}", "--grpc=", "--stop-delay=1s", "--log-level=warn")
        wait_for("a replica", lambda: is_ready(port))
        return process

    replicas = [replica(port, 1) for port in ports]
    routes = (HERE / "routes.yaml").read_text()
    for i, port in enumerate(ports):
        routes = routes.replace(f":{8101 + i}\n", f":{port}\n")
    (scratch / "routes.yaml").write_text(routes)
    start("traefik", f"--entrypoints.web.address={HOST}:{front}", f"--providers.file.filename={scratch}/routes.yaml", "--global.checknewversion=false")
    wait_for("Traefik", lambda: is_ready(front))

    load = Load(front)
    load.run_a_while()
    replicas[0].kill()
    load.run_a_while()
    replicas[1].terminate()
    assert replicas[1].wait(PATIENCE) == 0
    replica(ports[1], 2)
    wait_for("the new version", lambda: "version 2" in load.outcomes[-50:])
    load.run_a_while()
    outcomes = load.stop()
    print(dict(outcomes))
    assert set(outcomes) == {"version 1", "version 2"}, "requests were lost"


if __name__ == "__main__":
    with ExitStack() as cleanup:
        main(cleanup)
