# Revised IMDb and SNLI, CEBaB's edits, and Amazon to Yelp and IMDb, with no method told anything.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 3}
model: {backbone: google/bert_uncased_L-2_H-128_A-2, lr: 5.0e-4, pooling: pooler, head_start: random, calibrate: false, long_texts: truncate}
methods:
  SFT: {class_path: SFT}
  SWA: {class_path: SWA}
  WISE: {class_path: WISE}
  CTL: {class_path: CTL}
  # No method is told of a cue: those that need groups take them from the audit.
  Deconfound: {class_path: Deconfound, init_args: {use_groups: false}}
  GroupDRO: {class_path: GroupDRO, init_args: {use_groups: false}}
  JTT: {class_path: JTT, init_args: {use_groups: false}}
  DFR: {class_path: DFR, init_args: {use_groups: false}}
  MMD: {class_path: MMD, init_args: {use_groups: false}}
  PoE: {class_path: PoE, init_args: {use_groups: false}}
# In each entry the first test split is the in-distribution one.
data:
  imdb:
    class_path: TextTable
    init_args:
      train: ${data_dir}/imdb_cad_train_original.jsonl.gz
      val: ${data_dir}/imdb_cad_dev_original.jsonl.gz
      test:
        original: ${data_dir}/imdb_cad_test_original.jsonl.gz
        revised: ${data_dir}/imdb_cad_test_revised.jsonl.gz
      batch_size: 16
    model: {max_length: 128}
  snli:
    class_path: TextTable
    init_args:
      train: ${data_dir}/snli.jsonl.gz
      # Original pairs too. No premise of theirs is trained on, and their own dev split has only 200.
      val: ${data_dir}/snli_cad_train_original.jsonl.gz
      test:
        original: ${data_dir}/snli_cad_test_original.jsonl.gz
        revised_premise: ${data_dir}/snli_cad_test_revised_premise.jsonl.gz
        revised_hypothesis: ${data_dir}/snli_cad_test_revised_hypothesis.jsonl.gz
      where: {train: {premise_in_cad: false}}
      max_rows: {train: 5000, val: 600}
      batch_size: 32
    model: {max_length: 48}
  cebab:
    class_path: TextTable
    init_args:
      train: ${data_dir}/cebab_train.jsonl.gz
      val: ${data_dir}/cebab_dev.jsonl.gz
      test:
        original: ${data_dir}/cebab_test.jsonl.gz
        edited: ${data_dir}/cebab_test.jsonl.gz
      # Two classes: three stars and "no majority" are left out.
      where:
        train: {is_original: true, label: [1, 2, 4, 5]}
        val: {is_original: true, label: [1, 2, 4, 5]}
        original: {is_original: true, label: [1, 2, 4, 5]}
        edited: {is_original: false, label: [1, 2, 4, 5]}
      relabel: {"1": negative, "2": negative, "4": positive, "5": positive}
      batch_size: 16
    model: {max_length: 64}
  amazon:
    class_path: TextTable
    init_args:
      train: ${data_dir}/amazon.jsonl.gz
      test_fraction: 0.1
      test:
        yelp: ${data_dir}/yelp.jsonl.gz
        imdb: ${data_dir}/imdb_cad_test_original.jsonl.gz
      relabel: {"0": negative, "1": positive}
      max_rows: {train: 2400, val: 400, test: 1000, yelp: 1000}
      batch_size: 16
    model: {max_length: 64}
