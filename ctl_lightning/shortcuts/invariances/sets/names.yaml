# Model-written given names from many languages. Those that are ordinary words too, such as Will and Grace, are left out.
names:
  stand_in: Alex
  mention_counts: true
  words: [
    james, john, michael, david, robert, william, thomas, daniel, matthew, andrew, brian, kevin, greg, todd,
    mary, jennifer, linda, elizabeth, susan, sarah, emily, anne, laura, jessica, hannah, megan, allison,
    jamal, darnell, tyrone, deshawn, malik, lakisha, latoya, tanisha, keisha, imani,
    jose, juan, carlos, luis, miguel, diego, maria, sofia, carmen, lucia, gabriela,
    mohammed, ahmed, omar, hassan, yusuf, mustafa, fatima, aisha, layla, maryam, zainab,
    raj, amit, rahul, arjun, sanjay, priya, anjali, deepa, lakshmi,
    wei, jian, hiroshi, takeshi, minh, mei, yuki, akiko, xiu,
    kwame, kofi, chidi, emeka, ngozi, amara, abena,
    ivan, dmitri, piotr, olga, natalia, hans, pierre, giovanni, ingrid, chiara, moshe, avi, miriam, rivka,
  ]
  unlike: [will, grace, mark, hope, rose, bill, may, june, joy, victor, frank, jesus, paris, georgia, name, man, sister]
