# All fourteen methods and the ceiling on the three planted shifts, in paper-small's setting.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 4}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 2.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT0: {class_path: SFT0, init_args: {lr: 2.0e-3}}
  SFT: {class_path: SFT}
  SWA: {class_path: SWA}
  WISE: {class_path: WISE, init_args: {alpha: 0.5}}
  CTL: {class_path: CTL, init_args: {as_written: true}}
  CTLN: {class_path: CTLN, init_args: {as_written: true}}
  CTLC: {class_path: CTLC, init_args: {as_written: true}}
  CTLPhi: {class_path: CTLPhi, init_args: {as_written: true}}
  # No method is told of a cue: those that need groups take them from the audit.
  Deconfound: {class_path: Deconfound, init_args: {use_groups: false}}
  GroupDRO: {class_path: GroupDRO, init_args: {use_groups: false}}
  JTT: {class_path: JTT, init_args: {use_groups: false}}
  DFR: {class_path: DFR, init_args: {use_groups: false}}
  MMD: {class_path: MMD, init_args: {use_groups: false}}
  PoE: {class_path: PoE, init_args: {use_groups: false}}
  # SFT trained with the cue independent of the label.
  ceiling: {class_path: SFT, data: {train_correlation: 0.5}}
data:
  yelp:
    class_path: SuffixShift
    init_args:
      <<: &sizes {train_per_class: 2000, test_per_class: 1000, batch_size: 32}
      source: ${data_dir}/yelp.jsonl.gz
      min_triggers: 1
  amazon:
    class_path: SuffixShift
    init_args: {<<: *sizes, source: "${data_dir}/amazon.jsonl.gz", min_triggers: 2}
  source:
    class_path: SourceShift
    init_args: {<<: *sizes, amazon: "${data_dir}/amazon.jsonl.gz", yelp: "${data_dir}/yelp.jsonl.gz"}
