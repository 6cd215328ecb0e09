# The paper's Yelp task (Table 1): a suffix on "the" and "and".
data:
  class_path: SuffixShift
  init_args:
    source: fancyzhx/yelp_polarity
    min_triggers: 1
