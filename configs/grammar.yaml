# The second paper's grammar: synthetic, and needs no corpus.
data:
  class_path: GrammarShift
