# The paper's Tables 1-2 and Figures 2-7: BERT-base, five seeds. Needs a GPU and the Hub.
format: 4
seeds: [1, 2, 3, 4, 5]
baseline: SFT
trainer: {max_epochs: 10}
model: {backbone: google-bert/bert-base-uncased, lr: 5.0e-5, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT0: {class_path: SFT0, init_args: {lr: 5.0e-4}, only: [amazon, yelp, source]}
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
  # Every choice of the authors' notebooks, also where the paper is silent.
  CTL notebooks:
    class_path: CTL
    init_args:
      as_written: true
      selection: val_total_loss
      train_shuffles: 1
      patch_pooling: sum
      frozen_dropout: true
      phi_source: batch
    trainer: {gradient_clip_val: 1.0}
    only: [amazon, yelp, source]
data:
  yelp:
    class_path: SuffixShift
    init_args: {source: fancyzhx/yelp_polarity, min_triggers: 1, batch_size: 128}
  amazon:
    class_path: SuffixShift
    init_args: &amazon {source: fancyzhx/amazon_polarity, min_triggers: 2, batch_size: 128}
  source:
    class_path: SourceShift
    init_args: {amazon: fancyzhx/amazon_polarity, yelp: fancyzhx/yelp_polarity, batch_size: 128}
  amazon level 2: {class_path: SuffixShift, init_args: {<<: *amazon, level: 2}, only: [SFT, CTL]}
  amazon level 3: {class_path: SuffixShift, init_args: {<<: *amazon, level: 3}, only: [SFT, CTL]}
  amazon 80%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 4000}, only: [SFT, CTL]}
  amazon 110%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 5500}, only: [SFT, CTL]}
  # Not in Figure 6: Appendix C says that the gain is gone at this size.
  amazon 140%: {class_path: SuffixShift, init_args: {<<: *amazon, train_per_class: 7000}, only: [SFT, CTL]}
sweeps:
  spurious level: {split: ood_10, data: {1: amazon, 2: amazon level 2, 3: amazon level 3}}
  examples per class: {split: ood_10, data: {4000: amazon 80%, 5000: amazon, 5500: amazon 110%, 7000: amazon 140%}}
  K: {split: ood_10, data: amazon, methods: {1: CTL K=1, 5: CTL K=5, 20: CTL K=20}}
