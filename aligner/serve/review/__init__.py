"""The editor under `align serve`: a folder's results, each opened with its sound, aligned again and saved in place."""

from aligner.serve.review.dropping import note_progress as note_progress
from aligner.serve.review.routes import review_router as review_router
