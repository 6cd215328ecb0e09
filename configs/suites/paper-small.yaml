# The paper's experiments on a two-layer BERT and two fifths of its training sizes, for a CPU.
format: 4
seeds: [1, 2, 3, 4, 5]
baseline: SFT
trainer: {max_epochs: 4}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 2.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT0: {class_path: SFT0, init_args: {lr: 2.0e-3}, only: [amazon, yelp, source]}
  SFT: {class_path: SFT}
  SWA: {class_path: SWA, only: [source]}
  WISE: {class_path: WISE, init_args: {alpha: 0.5}, only: [source]}
  CTL: {class_path: CTL, init_args: {as_written: true}}
  CTLN: {class_path: CTLN, init_args: {as_written: true}, only: [amazon, yelp, source]}
  CTLC: {class_path: CTLC, init_args: {as_written: true}, only: [amazon, yelp, source]}
  CTLPhi: {class_path: CTLPhi, init_args: {as_written: true}, only: [amazon, yelp, source]}
  # Figure 7 varies the shuffles of Algorithm 2, which are drawn within the batch.
  CTL K=1: {class_path: CTL, init_args: {as_written: true, phi_source: batch, num_samples: 1}, only: [amazon]}
  CTL K=5: {class_path: CTL, init_args: {as_written: true, phi_source: batch, num_samples: 5}, only: [amazon]}
  CTL K=20: {class_path: CTL, init_args: {as_written: true, phi_source: batch, num_samples: 20}, only: [amazon]}
data:
  yelp:
    class_path: SuffixShift
    init_args:
      <<: &sizes {train_per_class: 2000, test_per_class: 1000, batch_size: 32}
      source: ${data_dir}/yelp.jsonl.gz
      min_triggers: 1
  amazon:
    class_path: SuffixShift
    init_args: &amazon {<<: *sizes, source: "${data_dir}/amazon.jsonl.gz", min_triggers: 2}
  source:
    class_path: SourceShift
    init_args: {<<: *sizes, amazon: "${data_dir}/amazon.jsonl.gz", yelp: "${data_dir}/yelp.jsonl.gz"}
  amazon level 2: {class_path: SuffixShift, init_args: {<<: *amazon, level: 2}, only: [SFT, CTL]}
  amazon level 3: {class_path: SuffixShift, init_args: {<<: *amazon, level: 3}, only: [SFT, CTL]}
  amazon 80%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 1600}, only: [SFT, CTL]}
  amazon 110%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 2200}, only: [SFT, CTL]}
  amazon 140%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 2800}, only: [SFT, CTL]}
sweeps:
  spurious level: {split: ood_10, data: {1: amazon, 2: amazon level 2, 3: amazon level 3}}
  examples per class: {split: ood_10, data: {1600: amazon 80%, 2000: amazon, 2200: amazon 110%, 2800: amazon 140%}}
  K: {split: ood_10, data: amazon, methods: {1: CTL K=1, 5: CTL K=5, 20: CTL K=20}}
