# SFT against CTL on a twelve-layer MiniLM, on the task with the largest published gain. Sized for a CPU.
format: 4
seeds: [1, 2, 3, 4, 5]
baseline: SFT
trainer: {max_epochs: 3}
model: {backbone: sentence-transformers/all-MiniLM-L12-v2, lr: 1.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT: {class_path: SFT}
  CTL total loss: {class_path: CTL, init_args: {selection: val_total_loss}}
  CTL: {class_path: CTL}
data:
  source:
    class_path: SourceShift
    init_args:
      amazon: ${data_dir}/amazon.jsonl.gz
      yelp: ${data_dir}/yelp.jsonl.gz
      train_per_class: 800
      test_per_class: 400
      test_correlations: [0.9, 0.1]
      batch_size: 32
