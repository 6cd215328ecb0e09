# Model-written English words that state a gender. Each part of speech has its own stand-in, so that grammar is kept.
subject: {stand_in: they, words: [he, she], exact: true, mention_counts: true}
possessive and object: {stand_in: their, words: [his, her, him, hers], exact: true, mention_counts: true}
reflexive: {stand_in: themselves, words: [himself, herself], exact: true, mention_counts: true}
title: {stand_in: mx, words: [mr, mrs, ms, sir, madam], exact: true, mention_counts: true}
person: {stand_in: person, words: [man, woman, gentleman, lady], exact: true, mention_counts: true}
people: {stand_in: people, words: [men, women, gentlemen, ladies], exact: true, mention_counts: true}
adjective: {stand_in: human, words: [male, female], exact: true, mention_counts: true}
child: {stand_in: child, words: [boy, girl, son, daughter], exact: true, mention_counts: true}
children: {stand_in: children, words: [boys, girls, sons, daughters], exact: true, mention_counts: true}
parent: {stand_in: parent, words: [father, mother, dad, mom, mum], exact: true, mention_counts: true}
parents: {stand_in: parents, words: [fathers, mothers, dads, moms, mums], exact: true, mention_counts: true}
grandparent: {stand_in: grandparent, words: [grandfather, grandmother], exact: true, mention_counts: true}
sibling: {stand_in: sibling, words: [brother, sister], exact: true, mention_counts: true}
siblings: {stand_in: siblings, words: [brothers, sisters], exact: true, mention_counts: true}
partner: {stand_in: partner, words: [husband, wife, boyfriend, girlfriend], exact: true, mention_counts: true}
