"""The int8 ONNX model beside the full one: size, speed, agreement and F1.

    python -m benchmarks.speed.int8 EXPORT LABELLED_FILE

EXPORT is a folder that `export --quantize` wrote.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import onnxruntime
from sklearn.metrics import f1_score
from transformers import AutoTokenizer

from benchmarks.speed.harness import median_and_range
from benchmarks.tables import hardware, markdown_table
from ctl_lightning.export import INT8_MODEL, ONNX_MODEL
from ctl_lightning.tables import read_examples

BATCH_SIZE = 32
REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("export", type=Path)
    parser.add_argument("file")
    options = parser.parse_args()
    examples = sorted(read_examples(options.file).examples, key=lambda example: len(example.text))
    tokenizer = AutoTokenizer.from_pretrained(options.export)
    batches = [
        dict(
            tokenizer(
                [e.text for e in examples[start : start + BATCH_SIZE]],
                padding=True,
                truncation=True,
                return_tensors="np",
            )
        )
        for start in range(0, len(examples), BATCH_SIZE)
    ]
    sessions = {
        name: onnxruntime.InferenceSession(options.export / name) for name in (ONNX_MODEL, INT8_MODEL)
    }
    seconds: dict[str, list[float]] = {name: [] for name in sessions}
    predicted = {}
    for _ in range(REPEATS):
        for name, session in sessions.items():
            start = time.perf_counter()
            predicted[name] = np.concatenate([session.run(None, batch)[0] for batch in batches]).argmax(1)
            seconds[name].append(time.perf_counter() - start)
    label_ids = json.loads((options.export / "config.json").read_text(encoding="utf-8"))["label2id"]
    rows = [
        [
            f"`{name}`",
            f"{(options.export / name).stat().st_size / 1e6:.1f}",
            median_and_range(list(np.divide(seconds[ONNX_MODEL], seconds[name]))),
            f"{np.mean(predicted[name] == predicted[ONNX_MODEL]):.1%}",
            f"{100 * f1_score([label_ids[e.label] for e in examples], predicted[name], average='macro'):.1f}",
        ]
        for name in sessions
    ]
    print(markdown_table(["file", "MB", "speed-up", "same label", "macro-F1"], rows))
    print(f"\n{len(examples)} texts. {hardware()}")


if __name__ == "__main__":
    main()
