# False alarms on harmless mentions of groups of people, after training on three corpora of abuse.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 1}
model: {backbone: sentence-transformers/all-MiniLM-L6-v2, max_length: 128, few_shot: false}
methods:
  SFT: SFT
  Deconfound identity: {class_path: Deconfound, init_args: {invariances: [identity], use_groups: false}}
data:
  stormfront:
    class_path: TextTable
    init_args: &first
      train: ${data_dir}/real/stormfront_train.jsonl.gz
      test: {hatecheck: "${data_dir}/real/hatecheck_identity.jsonl.gz"}
      group_column: group
      test_fraction: 0.2
      max_rows: {train: 2000, val: 300, test: 600}
  wikitoxic:
    class_path: TextTable
    init_args: {<<: *first, train: "${data_dir}/real/wikitoxic_train.jsonl.gz"}
  hateval:
    class_path: benchmarks.field.corpora.HatEval
    init_args: {folder: "${data_dir}"}
