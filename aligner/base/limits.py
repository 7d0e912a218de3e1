"""The largest inputs that are accepted. Each is well above the longest audiobooks."""

MAX_AUDIO_HOURS = 200
MAX_PAGE_HOURS = 24  # A review page takes about 15 MB an hour, and a browser has to hold all of it.
MAX_TRANSCRIPT_CHARACTERS = 20_000_000
# Times, markup and UTF-16 make a file many times as large as its text.
MAX_TRANSCRIPT_BYTES = 200_000_000
