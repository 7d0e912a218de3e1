"""The extensions by which a batch knows recordings and transcripts."""

AUDIO_SUFFIXES = frozenset(
    (
        *(".wav", ".wave", ".w64", ".rf64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".ape", ".wv"),
        *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".spx", ".aac", ".m4a", ".m4b", ".wma", ".amr", ".ac3", ".mka"),
        *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".mts", ".3gp", ".ogv"),
        *(".ts", ".m2ts", ".m2t", ".mxf", ".vob", ".asf", ".f4v", ".3g2", ".3ga", ".weba", ".mpga", ".eac3", ".bwf"),
    )
)
# Source code and translations have these too.
SHARED_SUFFIXES = (".ts", ".mts")
SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".sbv", ".lrc", ".ttml", ".dfxp", ".sub")
TABLE_SUFFIXES = (".tsv", ".csv", ".ctm")
# In order of preference: what a person typed comes before what a program may have written from it.
TRANSCRIPT_SUFFIXES = (
    *(".txt", ".lab", ".srt", ".vtt", ".ass", ".ssa", ".sbv", ".lrc", ".ttml", ".dfxp", ".textgrid", ".eaf", ".json"),
    # Last, so that a folder which was aligned before these were read keeps its transcripts.
    *(".docx", ".odt", ".rtf", ".md", ".pdf", ".epub", ".sub"),
    *TABLE_SUFFIXES,
)
