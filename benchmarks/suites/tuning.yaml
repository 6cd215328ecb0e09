# Chooses the defaults of SWA and JTT on validation data, with a seed and cues that no reported table uses.
seeds: [101]
trainer: {max_epochs: 4}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 2.0e-4, patience: null, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SWA: {class_path: SWA}
  JTT: {class_path: JTT, init_args: {use_groups: true}, only: [suffix, site]}
  JTT without groups: {class_path: JTT, init_args: {shortcuts: []}, only: [no cue]}
grid:
  SWA: {start_share: [0.125, 0.5, 0.75]}
  JTT: &jtt {first_epochs: [2, 4], upweight: [4, 6]}
  JTT without groups: *jtt
data:
  suffix:
    class_path: SuffixShift
    init_args:
      <<: &sizes {train_per_class: 2000, test_per_class: 50, test_correlations: [0.9], batch_size: 32}
      source: ${data_dir}/yelp.jsonl.gz
      triggers: [a, to]
      suffixes: [qlp, mzk]
      min_triggers: 1
  site:
    class_path: SourceShift
    init_args:
      <<: *sizes
      amazon: ${data_dir}/amazon.jsonl.gz
      yelp: ${data_dir}/yelp.jsonl.gz
      markers: [lorem, ipsum]
  no cue:
    class_path: TextTable
    init_args: {train: "${data_dir}/yelp.jsonl.gz", max_rows: {train: 3200, val: 800}, batch_size: 32}
    model: {max_length: 50}
