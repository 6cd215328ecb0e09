# Two independent cues at once, in news of four classes.
format: 4
seeds: [1, 2, 3]
trainer: {max_epochs: 4}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 2.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT: SFT
  Deconfound: Deconfound
  GroupDRO: GroupDRO
  JTT: JTT
  DFR: DFR
  MMD: MMD
  PoE: PoE
  ceiling: {class_path: SFT, data: {train_correlation: 0.25}}
data:
  news:
    class_path: benchmarks.tasks.datamodules.Planted
    init_args:
      folder: ${data_dir}
      corpus: ag_news
      families: [rare word anywhere, signature]
      train_per_class: 750
      test_per_class: 400
      test_correlations: [0.9, 0.1]
      batch_size: 32
