"""Put subtitles in step with a recording, changing their times and nothing else.

`run` calls the stages: `soundtrack` reads speech and letters off the encoder, `evidence` scores each cue at each place,
`search` finds the runs of cues that move together, and `fit` settles the rate and the offsets.
"""
