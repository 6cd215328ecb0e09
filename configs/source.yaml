# The paper's real-world task (Table 2): the label is tied to the site.
data:
  class_path: SourceShift
  init_args:
    amazon: fancyzhx/amazon_polarity
    yelp: fancyzhx/yelp_polarity
