# Shortcuts that nobody planted: gender, and words that only keep company with the label.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 1}
model: {backbone: sentence-transformers/all-MiniLM-L6-v2, max_length: 128}
methods:
  SFT: {class_path: SFT}
  # The rivals are given the groups, and start from the same probe as SFT and Deconfound.
  DFR: {class_path: DFR, init_args: {head_start: probe}, only: [bios]}
  GroupDRO: {class_path: GroupDRO, init_args: {head_start: probe}, only: [bios]}
  # Deconfound is told what the label must not depend on, and is not given the groups.
  Deconfound gender:
    class_path: Deconfound
    init_args: {invariances: [gender], use_groups: false}
    only: [bios]
  Deconfound counterfactuals:
    class_path: Deconfound
    init_args: {counterfactuals: true}
    only: [kindle, imdbsent]
# In each entry the first test split is the in-distribution one.
data:
  bios:
    class_path: TextTable
    init_args:
      train: ${data_dir}/real/bios_train.jsonl.gz
      test: {own: "${data_dir}/real/bios_test.jsonl.gz"}
      group_column: group
      # DFR fits its head on the validation texts, and a tenth would hold about 15 male nurses.
      val_fraction: 0.2
  kindle:
    class_path: TextTable
    init_args:
      train: ${data_dir}/real/kindle_train.jsonl.gz
      test:
        own: ${data_dir}/real/kindle_test.jsonl.gz
        revised: ${data_dir}/real/kindle_counterfactual.jsonl.gz
      label_column: label
      max_rows: {train: 5000, val: 600}
  imdbsent:
    class_path: TextTable
    init_args:
      train: ${data_dir}/real/imdbsent_train.jsonl.gz
      test:
        own: ${data_dir}/real/imdbsent_test.jsonl.gz
        revised: ${data_dir}/real/imdbsent_counterfactual.jsonl.gz
      max_rows: {train: 5000, val: 600}
