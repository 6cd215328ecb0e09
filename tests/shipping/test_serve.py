"""`serve`, as a process of its own on loopback; MLflow; and the example for Ray."""

import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest
from support import REPOSITORY, browser_page, opinions, python

from ctl_lightning import Classifier, UserError
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.model import Outputs
from ctl_lightning.serving.batching import MOST_WAITING_TEXTS, Batcher, BusyError

pytestmark = pytest.mark.slow
KEY = "s3cret"


@contextmanager
def serving(run, **environment):
    words = [sys.executable, "-m", "ctl_lightning", "serve", f"--ckpt_path={run}", "--port=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=os.environ | environment, **pipes) as process:
        try:
            yield process, int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.kill()


@pytest.fixture(scope="module")
def port(mixed_run):
    with serving(mixed_run, CTL_API_KEY=KEY) as (_, port):
        yield port


def ask(port, path, body=None, key=KEY, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request(
            "GET" if body is None else "POST", path, data, {"Authorization": f"Bearer {key}", **headers}
        )
        reply = connection.getresponse()
        text = reply.read().decode()
        return reply.status, json.loads(text) if text[0] in "[{" else text


def test_concurrent_clients_get_predicts_answers_whatever_else_is_sent(port, mixed_run):
    texts = opinions(64, 3)[0]
    bodies = [
        {"texts": [text, ""], "top_k": 1} if n % 4 else {"texts": [text], "thresholds": {"nope": 1.0}}
        for n, text in enumerate(texts)
    ]
    with ThreadPoolExecutor(16) as threads:
        replies = list(threads.map(lambda body: ask(port, "/predict", body), bodies))
    for n, (expected, (status, reply)) in enumerate(
        zip(Classifier.load(mixed_run).answers(texts, top_k=1), replies, strict=True)
    ):
        assert status == (200 if n % 4 else 422)
        if n % 4:
            first, blank = reply["predictions"]
            assert first.pop("probabilities") == pytest.approx(expected.pop("probabilities"), abs=1e-4)
            assert first.pop("familiarity") == pytest.approx(expected.pop("familiarity"), abs=1e-3)
            assert (first, blank["reason"]) == (expected, "blank")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 422, "Invalid JSON"),
        (b"\xff", 422, "Invalid JSON"),
        (b'{"texts": ["\\ud800"]}', 422, "Invalid JSON"),
        (b'{"texts": ' + b"[" * 5000, 422, "recursion"),
        ({"texts": "one"}, 422, "texts"),
        ({"texts": [1]}, 422, "texts.0"),
        ({"texts": ["a"] * 257}, 422, "256"),
        ({"texts": ["a" * 100_001]}, 422, "100000"),
        ({"texts": ["a" * 100_000] * 10}, 413, "1,000,000 bytes"),
        ({"texts": ["a"], "pairs": ["b"]}, 422, "single texts"),
        ({"texts": ["a"], "reject": 2.0}, 422, "share"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_its_cause(port, body, status, cause):
    found, reply = ask(port, "/predict", body)
    assert (found, cause in reply["error"]) == (status, True), reply


def test_the_key_the_metrics_and_the_schema(port):
    assert [ask(port, path, key="wrong")[0] for path in ("/health", "/docs", "/metrics")] == [200, 200, 401]
    assert ask(port, "/", {"inputs": "a"}, key="é")[0] == 401
    assert ask(port, "/predict", {"texts": []}) == (200, {"predictions": []})
    assert 'ctl_requests_total{path="/metrics",status="401"} 1.0' in ask(port, "/metrics")[1]
    assert "texts" in json.dumps(ask(port, "/openapi.json")[1]["paths"]["/predict"])


def test_hugging_faces_client(port, mixed_run):
    from huggingface_hub import InferenceClient

    found = InferenceClient(f"http://127.0.0.1:{port}", token=KEY).text_classification(
        "the pizza was great great"
    )
    expected = Classifier.load(mixed_run).predict_proba(["the pizza was great great"])[0]
    assert [(own.label, own.score) for own in found] == [
        ("good", pytest.approx(expected[1], abs=1e-4)),
        ("bad", pytest.approx(expected[0], abs=1e-4)),
    ]


def test_the_page(port):
    text = "😀 <b>great</b> great pizza"
    with browser_page() as page:
        page.goto(f"http://127.0.0.1:{port}")
        page.fill("[name=text]", text)
        page.fill("[name=key]", KEY)
        page.click("button")
        page.wait_for_selector("#words span")
        assert page.inner_text("#words").strip() == text
        assert page.inner_text("#answer").startswith(ask(port, "/explain", {"text": text})[1]["label"])


def test_without_a_key_it_keeps_to_localhost_logs_no_text_and_finishes_on_sigterm(mixed_run):
    with serving(mixed_run) as (process, port), ThreadPoolExecutor(1) as thread:
        assert ask(port, "/predict", {"texts": ["a"]}, Host="example.com")[0] == 403
        assert ask(port, "/predict", {"texts": ["a"]}, Origin="http://example.com")[0] == 403
        slow = thread.submit(ask, port, "/predict", {"texts": ["secretword pizza " * 200] * 250})
        while not slow.done() and "ctl_waiting_texts 0.0" in ask(port, "/metrics")[1]:
            time.sleep(0.005)
        process.terminate()
        assert len(slow.result()[1]["predictions"]) == 250
        assert "secretword" not in "".join(process.communicate(timeout=60))
        assert process.returncode == 0


def test_another_host_needs_a_key_and_a_port_in_use_is_told(refusal, mixed_run, monkeypatch):
    monkeypatch.delenv("CTL_API_KEY", raising=False)
    monkeypatch.setattr("ctl_lightning.cli.serve.running", None)
    assert "CTL_API_KEY" in refusal("serve", "--ckpt_path", mixed_run, "--host", "127.0.0.2")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("serve", "--ckpt_path", mixed_run, "--port", taken.getsockname()[1])


def test_requests_are_batched_a_failure_spoils_no_other_and_overload_is_refused():
    sizes, gate = [], threading.Event()

    def read(texts):
        gate.wait()
        sizes.append(len(texts))
        if "bad" in texts.texts:
            raise UserError("bad")
        return Outputs(texts, np.array([len(text) for text in texts.texts]), np.zeros(len(texts)))

    async def run():
        batcher = Batcher(read)
        requests = (["a"], ["bad"], ["bb", "cccc"], ["x"] * MOST_WAITING_TEXTS)
        jobs = [asyncio.create_task(batcher.outputs(Texts(own))) for own in requests]
        await asyncio.sleep(0)
        gate.set()
        return await asyncio.gather(*jobs, return_exceptions=True)

    one, bad, two, late = asyncio.run(run())
    assert (one.by_member.tolist(), two.by_member.tolist(), type(bad), type(late)) == (
        [1],
        [2, 4],
        UserError,
        BusyError,
    )
    assert sizes[0] == 4


def test_mlflow_gets_the_scores_and_the_model(mix, mixed_run, tmp_path, monkeypatch):
    import mlflow
    from lightning.pytorch.loggers import MLFlowLogger

    from ctl_lightning.serving.mlflow import log_model

    store = (tmp_path / "mlruns").as_uri()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    logger = MLFlowLogger(tracking_uri=store)
    model = Classifier(method_args=mix, trainer_args={"logger": logger}).fit(*opinions(60))
    assert mlflow.get_run(logger.run_id).data.metrics["val_f1"] == pytest.approx(
        model.trained_.record.cross_validation["f1"]
    )
    with mlflow.start_run(logger.run_id):
        loaded = mlflow.pyfunc.load_model(log_model(mixed_run).model_uri)
    texts = opinions(6, 1)[0]
    assert list(loaded.predict(texts)["prediction"]) == list(Classifier.load(mixed_run).predict(texts))


def test_the_example_for_ray(mixed_run, tmp_path):
    pytest.importorskip("ray")
    import pandas as pd

    texts = opinions(300, 4)[0]
    pd.DataFrame({"id": range(300), "text": texts}).to_parquet(tmp_path / "in.parquet")
    example = REPOSITORY / "examples" / "score_with_ray.py"
    python(
        example,
        mixed_run,
        tmp_path / "in.parquet",
        tmp_path / "out",
        "--workers=1",
        env=os.environ | {"RAY_ADDRESS": "local", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"},  # loopback only
    )
    assert list(pd.read_parquet(tmp_path / "out").sort_values("id")["prediction"]) == list(
        Classifier.load(mixed_run).predict(texts)
    )
