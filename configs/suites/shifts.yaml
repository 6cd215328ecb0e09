# Real shifts: each task is trained on one kind of text, and tested on that kind (`test`) and on another (`shifted`).
# Auto was designed on the first five tasks, with other seeds. With CTL_VECTOR_CACHE set to a file, frozen
# encoders read each text once.
format: 4
seeds: [1, 2, 3]
baseline: SFT
trainer: {max_epochs: 3}
methods:
  SFT: {class_path: SFT, init_args: {backbone: sentence-transformers/all-MiniLM-L6-v2}}
  Auto: Auto
  e5 alone: {class_path: Auto, init_args: {backbone: intfloat/e5-small-v2, others: []}}
  CTL:
    class_path: CTL
    init_args: {backbone: sentence-transformers/all-MiniLM-L6-v2, lr: 1.0e-4}
    only: [books 1000, crises 1000, hateval 1000, headlines 1000, kindle 1000,
           kitchen 1000, stance 1000, beer 1000, films 1000, toxicity 1000]
  Auto, described products:
    class_path: Auto
    init_args:
      descriptions: {pos: The reviewer likes it.}
    only: [books 100, books 1000, kitchen 100, kitchen 1000]
  Auto, described sentences:
    class_path: Auto
    init_args:
      descriptions: {positive: The reviewer likes it.}
    only: [kindle 100, kindle 1000, films 100, films 1000]
  Auto, described crises:
    class_path: Auto
    init_args:
      descriptions: {on-topic: This is about a disaster or an attack.}
    only: [crises 100, crises 1000]
  Auto, described hate:
    class_path: Auto
    init_args:
      descriptions: {hate: This text is hateful or insulting.}
    only: [hateval 100, hateval 1000]
  Auto, described toxicity:
    class_path: Auto
    init_args:
      descriptions: {toxic: This text is hateful or insulting.}
    only: [toxicity 100, toxicity 1000]
  Auto, described stance:
    class_path: Auto
    init_args:
      descriptions: {against: The writer is against it., favor: The writer supports it.}
    only: [stance 100, stance 1000]
  Auto, described beer:
    class_path: Auto
    init_args:
      descriptions: {"1.0": The beer feels excellent in the mouth.}
    only: [beer 100, beer 1000]
  Auto, described headlines:
    class_path: Auto
    init_args:
      descriptions:
        POLITICS: News about politicians, elections and government.
        ENTERTAINMENT: News about celebrities, films, television and music.
        U.S. NEWS: News about events in the United States.
        WORLD NEWS: News about events in other countries.
        COMEDY: A comedian makes a joke.
    only: [headlines 100, headlines 1000]
data:
  books 100:
    class_path: TextTable
    init_args: &books
      train: ${data_dir}/shifts/amazon_domains.jsonl.gz
      test: {shifted: "${data_dir}/shifts/amazon_domains.jsonl.gz"}
      label_column: label
      where: {train: {domain: books}, shifted: {domain: electronics}}
      test_fraction: 0.15
      max_rows: &few {train: 90, val: 10, test: 150, shifted: 400}
  books 1000: {class_path: TextTable, init_args: {<<: *books, max_rows: &many {train: 900, val: 100, test: 150, shifted: 400}}}
  crises 100:
    class_path: TextTable
    init_args: &crises
      train: ${data_dir}/shifts/crisislex.jsonl.gz
      test: {shifted: "${data_dir}/shifts/crisislex.jsonl.gz"}
      label_column: label
      where: {train: {domain: sandy_hurricane}, shifted: {domain: [boston_bombings, west_texas_explosion, alberta_floods]}}
      test_fraction: 0.15
      max_rows: *few
  crises 1000: {class_path: TextTable, init_args: {<<: *crises, max_rows: *many}}
  hateval 100:
    class_path: TextTable
    init_args: &hateval
      train: ${data_dir}/shifts/hateval.jsonl.gz
      test: {shifted: "${data_dir}/shifts/hateval.jsonl.gz"}
      label_column: label
      where: {train: {domain: train}, shifted: {domain: test}}
      test_fraction: 0.15
      max_rows: *few
  hateval 1000: {class_path: TextTable, init_args: {<<: *hateval, max_rows: *many}}
  headlines 100:
    class_path: TextTable
    init_args: &headlines
      train: ${data_dir}/shifts/huffpost_years.jsonl.gz
      test: {shifted: "${data_dir}/shifts/huffpost_years.jsonl.gz"}
      label_column: label
      # A hundred texts would often lack one of the rarer sections.
      where:
        train: {domain: "2018", label: &sections [POLITICS, ENTERTAINMENT, WORLD NEWS, U.S. NEWS, COMEDY]}
        shifted: {domain: "2022", label: *sections}
      test_fraction: 0.15
      max_rows: *few
  headlines 1000: {class_path: TextTable, init_args: {<<: *headlines, max_rows: *many}}
  kindle 100:
    class_path: TextTable
    init_args: &kindle
      train: ${data_dir}/real/kindle_train.jsonl.gz
      test: {shifted: "${data_dir}/real/kindle_counterfactual.jsonl.gz"}
      label_column: label
      test_fraction: 0.15
      max_rows: *few
  kindle 1000: {class_path: TextTable, init_args: {<<: *kindle, max_rows: *many}}
  kitchen 100:
    class_path: TextTable
    init_args: &kitchen
      train: ${data_dir}/shifts/amazon_domains.jsonl.gz
      test: {shifted: "${data_dir}/shifts/amazon_domains.jsonl.gz"}
      label_column: label
      where: {train: {domain: kitchen}, shifted: {domain: dvd}}
      test_fraction: 0.15
      max_rows: *few
  kitchen 1000: {class_path: TextTable, init_args: {<<: *kitchen, max_rows: *many}}
  stance 100:
    class_path: TextTable
    init_args: &stance
      train: ${data_dir}/shifts/stance.jsonl.gz
      test: {shifted: "${data_dir}/shifts/stance.jsonl.gz"}
      label_column: label
      where: {train: {domain: [feminist, hillary]}, shifted: {domain: [abortion, atheism, climate]}}
      test_fraction: 0.15
      max_rows: *few
  stance 1000: {class_path: TextTable, init_args: {<<: *stance, max_rows: *many}}
  beer 100:
    class_path: TextTable
    init_args: &beer
      train: ${data_dir}/shifts/beer_concept.jsonl.gz
      test: {shifted: "${data_dir}/shifts/beer_concept.jsonl.gz"}
      label_column: label
      where: {train: {domain: train}, shifted: {domain: anti}}
      test_fraction: 0.15
      max_rows: *few
  beer 1000: {class_path: TextTable, init_args: {<<: *beer, max_rows: *many}}
  films 100:
    class_path: TextTable
    init_args: &films
      train: ${data_dir}/real/imdbsent_train.jsonl.gz
      test: {shifted: "${data_dir}/real/imdbsent_counterfactual.jsonl.gz"}
      label_column: label
      test_fraction: 0.15
      max_rows: *few
  films 1000: {class_path: TextTable, init_args: {<<: *films, max_rows: *many}}
  toxicity 100:
    class_path: TextTable
    init_args: &toxicity
      train: ${data_dir}/real/wikitoxic_train.jsonl.gz
      test: {shifted: "${data_dir}/real/hatecheck_test.jsonl.gz"}
      label_column: label
      test_fraction: 0.15
      max_rows: *few
  toxicity 1000: {class_path: TextTable, init_args: {<<: *toxicity, max_rows: *many}}
