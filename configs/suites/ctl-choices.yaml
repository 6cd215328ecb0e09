# CTL with each choice of the authors' notebooks, alone and together, on paper-small's Amazon task.
format: 4
seeds: [1, 2, 3, 4, 5]
baseline: SFT
trainer: {max_epochs: 4}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 2.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT: {class_path: SFT}
  # It selects by Eq. 2, Eq. 3 and the head's loss, summed on the validation split.
  CTL total loss: {class_path: CTL, init_args: {as_written: true, selection: val_total_loss}}
  CTL: {class_path: CTL, init_args: {as_written: true}}
  CTL clipped: {class_path: CTL, init_args: {as_written: true}, trainer: {gradient_clip_val: 1.0}}
  CTL one shuffle: {class_path: CTL, init_args: {as_written: true, train_shuffles: 1}}
  # The patches still follow each text's length.
  CTL patch sums: {class_path: CTL, init_args: {as_written: true, patch_pooling: sum}}
  CTL frozen dropout: {class_path: CTL, init_args: {as_written: true, frozen_dropout: true}}
  CTL in-batch: {class_path: CTL, init_args: {as_written: true, phi_source: batch}}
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
  # Where the paper's text differs from the notebooks, whose choice is our default.
  CTL cls: {class_path: CTL, init_args: {as_written: true, pooling: cls}}
  CTL batch entropy: {class_path: CTL, init_args: {as_written: true, entropy: batch}}
  # Controls: what a later checkpoint, and as many labelled passes as Algorithm 1 makes, give without CTL.
  SFT last epoch: {class_path: SFT, init_args: {selection: last}}
  SFT 8 epochs: {class_path: SFT, trainer: {max_epochs: 8}}
  SFT last of 8: {class_path: SFT, init_args: {selection: last}, trainer: {max_epochs: 8}}
data:
  amazon:
    class_path: SuffixShift
    init_args:
      source: ${data_dir}/amazon.jsonl.gz
      min_triggers: 2
      train_per_class: 2000
      test_per_class: 1000
      batch_size: 32
