# Shortcuts that nobody planted: identity terms, gender, and words that only keep company with the label.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 1}
model: {backbone: sentence-transformers/all-MiniLM-L6-v2, max_length: 128}
methods:
  SFT: {class_path: SFT}
  # The rivals are given the groups, and start from the same probe as SFT and Deconfound.
  DFR: {class_path: DFR, init_args: {head_start: probe}, only: [wikitoxic, stormfront, bios]}
  GroupDRO: {class_path: GroupDRO, init_args: {head_start: probe}, only: [wikitoxic, stormfront, bios]}
  # It has no linear head to start from a probe, so it gets a higher rate.
  CTL: {class_path: CTL, init_args: {lr: 1.0e-4}}
  # Deconfound is told what the label must not depend on, and is not given the groups.
  Deconfound identity:
    class_path: Deconfound
    init_args: {invariances: [identity], use_groups: false}
    only: [wikitoxic, stormfront]
  Deconfound gender:
    class_path: Deconfound
    init_args: {invariances: [gender], use_groups: false}
    only: [bios]
  Deconfound counterfactuals:
    class_path: Deconfound
    init_args: {counterfactuals: true}
    only: [kindle, imdbsent]
  # The built-in list without every third word.
  Deconfound short list:
    class_path: Deconfound
    init_args:
      use_groups: false
      invariances:
        - [
          gay, lesbian, homosexual, heterosexual, asexual, pansexual, lgbtq, lgbtqia, transsexual, nonbinary,
          intersex, cisgender, women, man, female, male, boy, muslim, jew, jewish, catholic, protestant, hindu,
          buddhist, atheist, african, arab, european, caucasian, hispanic, latina, latinx, indigenous,
          aboriginal, romani, biracial, whites, people of color, mexican, chinese, pakistani, japanese,
          nigerian, somali, turkish, russian, irish, german, israeli, palestinian, migrant, refugee, asylum
          seeker, disabled, autistic, paraplegic, paralyzed, dyslexic, wheelchair user, mentally ill, teenager,
          teenage, middle aged, black, brown, straight, bi, blind, old, older, younger, english, spanish,
          ]
    only: [wikitoxic]
# In each entry the first test split is the in-distribution one.
data:
  wikitoxic:
    class_path: TextTable
    init_args:
      train: ${data_dir}/real/wikitoxic_train.jsonl.gz
      test:
        own: ${data_dir}/real/wikitoxic_test.jsonl.gz
        hatecheck: ${data_dir}/real/hatecheck_identity.jsonl.gz
        dixon: ${data_dir}/real/dixon_test.jsonl.gz
      group_column: group
      max_rows: {train: 5000, own: 2000}
  stormfront:
    class_path: TextTable
    init_args:
      train: ${data_dir}/real/stormfront_train.jsonl.gz
      test:
        own: ${data_dir}/real/stormfront_test.jsonl.gz
        hatecheck: ${data_dir}/real/hatecheck_identity.jsonl.gz
      group_column: group
      max_rows: {train: 5000}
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
