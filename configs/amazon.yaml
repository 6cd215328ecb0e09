# The paper's Amazon task (Table 1): a suffix on "the" and "and".
data:
  class_path: SuffixShift
  init_args:
    source: fancyzhx/amazon_polarity
    min_triggers: 2
