"""What may be a cue: the words, phrases, affixes and properties that predict a label."""
