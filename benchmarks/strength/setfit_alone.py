"""SetFit, for a Python of its own: a job as JSON on standard input, and the answers on the last line printed."""

import json
import math
import sys
import tempfile
import time
from importlib.metadata import version

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

# The paper's 20 draws give 40 pairs for each text, which for 3,850 texts would take hours.
DRAWS, BATCH, MOST_PAIRS = 20, 16, 2000

if __name__ == "__main__":
    job = json.load(sys.stdin)
    start = time.process_time()
    steps = math.ceil(min(2 * DRAWS * len(job["texts"]), MOST_PAIRS) / BATCH)
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            batch_size=BATCH,
            num_iterations=DRAWS,
            max_steps=steps,
            seed=job["seed"],
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        model = SetFitModel.from_pretrained(job["backbone"])
        data = Dataset.from_dict({"text": job["texts"], "label": job["labels"]})
        # Cached weights would go stale.
        with torch.autocast("cpu", torch.bfloat16, enabled=job["in_bf16"], cache_enabled=False):
            Trainer(model=model, args=arguments, train_dataset=data).train()
    seconds = time.process_time() - start
    probabilities = model.predict_proba(job["test"], as_numpy=True).tolist()
    print(json.dumps({"probabilities": probabilities, "seconds": seconds, "version": version("setfit")}))
