# Model-written English names of groups of people. It holds no slurs: a slur is evidence, and stays.
identity:
  stand_in: <mask>
  # An encoder takes a slur for the name of its target, so it may add nothing.
  exact: true
  words: [
    # sexuality and gender
    lgbt, lgbtq, lgbti, lgbtqi, lgbtqia, glbt, homosexuality, bisexuality, heterosexuality, same sex,
    nonbinary, non binary, genderqueer, genderfluid, agender, intersex, cisgender, transgendered, two spirit,
    # religion
    islam, islamic, judaism, jewish, jewry, hasidic, hasidim, haredi, haredim, sephardic, sephardim, ashkenazim,
    christianity, catholicism, protestantism, mormonism, hinduism, buddhism, sikhism, atheism, amish, coptic, druze,
    # descent
    blacks, whites, people of color, people of colour, person of color, person of colour, bipoc, biracial,
    multiracial, mixed race, indigenous, first nations, middle eastern, latinx, roma, romany, sinti, gipsy, travellers,
    amazigh, hmong, inuit, sami, sioux, quechua, aymara, mapuche, oromo, amhara, fulani, baloch, tuareg, maasai,
    # nationality, and its adjectives
    british, english, scottish, welsh, irish, french, spanish, portuguese, dutch, flemish, swiss, danish, swedish,
    finnish, icelandic, nordic, poles, slavic, maltese, turkish, turkic, kurdish, arabic, lebanese, sudanese,
    congolese, senegalese, togolese, beninese, gabonese, malagasy, chinese, japanese, taiwanese, vietnamese,
    burmese, nepalese, bhutanese, sinhalese, javanese, timorese, kyrgyz, turkmen, guyanese, surinamese,
    # disability and age
    disabled, deaf, hard of hearing, hearing impaired, visually impaired, paralysed, paralyzed, mentally ill,
    mentally disabled, physically disabled, intellectually disabled, neurodivergent, autism, down syndrome,
    down's syndrome, cerebral palsy, people with disabilities, people with a disability, person with a disability,
    homeless, elderly, teenage, middle aged, undocumented,
  ]
  nouns: [
    # sexuality and gender
    gay, lesbian, bisexual, homosexual, heterosexual, queer, asexual, pansexual, transgender, transsexual,
    transwoman, transman, woman, man, female, male, girl, boy,
    # religion
    muslim, moslem, muslima, sunni, shia, shiite, shi'ite, sufi, ahmadi, alawite, alevi, ismaili, jew, ashkenazi,
    mizrahi, christian, catholic, protestant, evangelical, baptist, methodist, lutheran, anglican, presbyterian,
    pentecostal, adventist, quaker, mennonite, mormon, jehovah's witness, copt, maronite, hindu, buddhist, sikh,
    jain, taoist, zoroastrian, parsi, bahai, baha'i, yazidi, yezidi, rastafarian, pagan, wiccan, atheist, agnostic,
    # descent
    african, asian, arab, european, caucasian, hispanic, latino, latina, chicano, chicana, nonwhite, minority,
    ethnic minority, native american, latin american, middle easterner, pacific islander, caribbean, scandinavian,
    slav, aboriginal, aborigine, maori, polynesian, hawaiian, cherokee, navajo, apache, mayan, creole, cajun,
    romani, gypsy, irish traveller, kurd, assyrian, chaldean, persian, bedouin, berber, pashtun, hazara, balochi,
    punjabi, sindhi, kashmiri, gujarati, bengali, bihari, tamil, dalit, adivasi, brahmin, rohingya, uyghur, uighur,
    tibetan, malay, khmer, papuan, tatar, chechen, circassian, bosniak, basque, catalan, hutu, tutsi, igbo, yoruba,
    hausa, tigrayan, kikuyu, dinka, nuer, zulu, xhosa, afrikaner, boer,
    # nationality: Europe
    albanian, austrian, belarusian, belgian, bosnian, brit, briton, bulgarian, croat, croatian, cypriot, czech, dane,
    dutchman, englishman, englishwoman, estonian, finn, frenchman, frenchwoman, german, greek, hungarian, icelander,
    irishman, irishwoman, italian, kosovar, latvian, lithuanian, macedonian, moldovan, montenegrin, norwegian,
    romanian, russian, scot, scotsman, serb, serbian, slovak, slovakian, slovene, slovenian, spaniard, swede,
    ukrainian, welshman,
    # nationality: Asia and Oceania
    afghan, afghani, armenian, australian, azerbaijani, azeri, bahraini, bangladeshi, cambodian, emirati, fijian,
    filipino, filipina, georgian, indian, indonesian, iranian, iraqi, israeli, jordanian, kazakh, korean, kuwaiti,
    laotian, malaysian, maldivian, mongolian, nepali, new zealander, omani, pakistani, palestinian, qatari, samoan,
    saudi, singaporean, sri lankan, syrian, tajik, thai, tongan, turk, uzbek, yemeni,
    # nationality: Africa
    algerian, angolan, botswanan, burundian, cameroonian, chadian, egyptian, eritrean, ethiopian, gambian, ghanaian,
    guinean, ivorian, kenyan, liberian, libyan, malawian, malian, mauritanian, moroccan, mozambican, namibian,
    nigerian, nigerien, rwandan, sierra leonean, somali, somalian, south african, tanzanian, tunisian, ugandan,
    zambian, zimbabwean,
    # nationality: the Americas
    american, argentine, argentinian, bahamian, barbadian, belizean, bolivian, brazilian, canadian, chilean,
    colombian, costa rican, cuban, dominican, ecuadorian, guatemalan, haitian, honduran, jamaican, mexican,
    nicaraguan, panamanian, paraguayan, peruvian, puerto rican, salvadoran, trinidadian, uruguayan, venezuelan,
    # migration
    immigrant, migrant, emigrant, refugee, foreigner, asylum seeker, expat,
    # disability and age
    autistic, paraplegic, quadriplegic, dyslexic, epileptic, diabetic, schizophrenic, amputee, wheelchair user,
    teenager, millennial, pensioner, senior citizen,
  ]
  # These have ordinary uses too, so they count only where they describe people.
  of_people: [
    black, white, brown, straight, trans, cis, bi, blind, bipolar, native, foreign, orthodox, polish,
    old, older, young, younger,
  ]
