"""Whether Deconfound, told nothing, leaves real data alone and still removes planted cues."""
