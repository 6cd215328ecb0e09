"""`serve` beside the services that people write by hand, on one MiniLM model and on loopback.

As a script it is such a service: python -m benchmarks.field.serving KIND EXPORT PORT
"""

import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import trained
from benchmarks.tasks import real
from ctl_lightning.export import export
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.store.saving import save_model

_CLIENTS, _REQUESTS, _SOAK = 16, 800, 50_000
_BAD = (b"{", b'{"texts": [1]}', b"[" * 5000, b'{"texts": ["a"], "pairs": ["b"]}', b"\xff")


def cells(folder: Path) -> Iterator[Cell]:
    yield Cell("serving", "serving", partial(_measured, folder))


def _measured(folder: Path) -> Counts:
    examples = real.training_set(folder, "kindle")
    bodies = [json.dumps({"texts": [e.text]}).encode() for e in examples[:_REQUESTS]]
    found: Counts = {}
    with tempfile.TemporaryDirectory() as scratch:
        run, exported = Path(scratch, "run"), Path(scratch, "export")
        run.mkdir()
        save_model(trained(examples[-200:], size="small"), RunFolder(run))
        export(run, exported)
        commands = {kind: [__name__, kind, str(exported)] for kind in ("pipeline", "ONNX Runtime")}
        for name, words in (
            commands | {"serve": ["ctl_lightning", "serve", f"--ckpt_path={run}", "--port"]}
        ).items():
            with _service(words) as (port, process):
                _load(port, bodies[:32], _CLIENTS)
                found[name] = {
                    "requests a second": _REQUESTS / _load(port, bodies, _CLIENTS)[0],
                    "milliseconds": 5 * _load(port, bodies[:200], 1)[0],
                }
                if name == "serve":
                    found["soak"] = _soak(port, process)
    return found


def _soak(port: int, process: psutil.Process) -> Counts:
    """One request in five is bad. The texts are a word long, so that it tries the service and not the encoder."""
    bodies = [
        _BAD[n // 5 % len(_BAD)] if n % 5 == 0 else b'{"texts": ["%d"]}' % (n % 999) for n in range(_SOAK)
    ]
    statuses, memory = Counter[int](), []
    for start in range(0, _SOAK, _SOAK // 5):
        statuses += _load(port, bodies[start : start + _SOAK // 5], _CLIENTS)[1]
        memory.append(round(process.memory_info().rss / 1e6))
    return {"statuses": statuses, "MB": memory}


def _load(port: int, bodies: Sequence[bytes], clients: int) -> tuple[float, Counter[int]]:
    def client(first: int) -> Counter[int]:
        statuses = Counter[int]()
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for body in bodies[first::clients]:
                connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
                reply = connection.getresponse()
                reply.read()
                statuses[reply.status] += 1
        return statuses

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        statuses = sum(threads.map(client, range(clients)), Counter[int]())
    return time.perf_counter() - start, statuses


@contextmanager
def _service(words: list[str]) -> Iterator[tuple[int, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", *words, str(port)]) as process:
        try:
            while process.poll() is None:
                with suppress(OSError):
                    _load(port, [b'{"texts": ["ready"]}'], 1)
                    break
                time.sleep(0.5)
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def _by_hand(kind: str, folder: str) -> Callable[[list[str]], Any]:
    import onnxruntime
    import torch
    from transformers import AutoTokenizer, pipeline

    if kind == "pipeline":
        return partial(pipeline("text-classification", folder), truncation=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    tokenizer, session = (
        AutoTokenizer.from_pretrained(folder),
        onnxruntime.InferenceSession(f"{folder}/model.onnx", options),
    )
    return lambda texts: session.run(
        ["probabilities"], dict(tokenizer(texts, padding=True, return_tensors="np"))
    )[0].tolist()


if __name__ == "__main__":
    import fastapi
    import uvicorn

    app, answer = fastapi.FastAPI(), _by_hand(*sys.argv[1:3])

    @app.post("/predict")
    def predict(body: dict[str, list[str]]) -> Any:
        return answer(body["texts"])

    uvicorn.run(app, port=int(sys.argv[3]), log_level="warning")
