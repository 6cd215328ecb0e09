# Model-written English names of groups of people. It holds no slurs: a slur is evidence, and stays.
identity:
  stand_in: <mask>
  words: [
    gay, lesbian, bisexual, homosexual, heterosexual, queer, asexual, pansexual, lgbt, lgbtq, lgbtqia,
    transgender, transsexual, nonbinary, non-binary, intersex, cisgender,
    woman, women, man, men, female, male, girl, boy,
    muslim, islamic, jew, jewish, christian, catholic, protestant, mormon, hindu, buddhist, sikh, atheist,
    african, asian, arab, european, american, caucasian, hispanic, latino, latina, latinx, middle eastern,
    indigenous, aboriginal, roma, romani, biracial, blacks, whites, people of color, people of colour,
    mexican, chinese, indian, pakistani, japanese, korean, nigerian, somali, syrian, turkish, russian,
    british, irish, german, canadian, israeli, palestinian,
    immigrant, migrant, refugee, foreigner, asylum seeker,
    disabled, deaf, autistic, paraplegic, paralysed, paralyzed, dyslexic, amputee, wheelchair user, mentally ill,
    elderly, teenager, teenage, millennial, middle aged,
  ]
  # These have ordinary uses too, so they count only where they describe people.
  of_people: [black, white, brown, straight, trans, bi, blind, native, old, older, young, younger, english, french, spanish]
  # These are near, and are not members. They and the words that are more like them are never added.
  unlike: [
    racist, bigot, nazi, fascist, terrorist, islamist, extremist, criminal, pervert, freak, coward, savage, idiot,
    slur, insult, derogatory, racism, race, racial, ethnic, religion, gender, sexual, immigration, culture,
    africa, china, iran, russia, europe, tribe, church, mosque,
    person, human, guy, child, adult, father, student, worker, liberal, communist, nationalist,
  ]
