"""The list's routes: a page of its rows, and the next result to review."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from aligner.serve.review.folder import Folder
from aligner.serve.review.links import Name, Viewed, as_json, file_name_in, link
from aligner.serve.review.listing import Listing

ROWS_ON_A_PAGE = 100
_READING_S = 1.0  # of new files, after which the list shows what it has and asks again


def list_router(folder: Folder) -> APIRouter:
    router = APIRouter()
    listing = Listing(folder)
    listing.read_ahead()

    @router.get("/results")
    def list_results(view: Viewed, http: Request, offset: Annotated[int, Query(ge=0)] = 0) -> Response:
        """A page of results: that at `offset`, or where the one named by `at` stands. `unread` files are to come."""
        entries, n_unread = listing.entries(_READING_S)
        named, tests = view.ordered(view.with_name(entries)), view.tests()
        shown = list(filter(tests[view.show], named))
        at = None
        if shown and (name := file_name_in(http, "at")):
            offset = min(len(shown) - len(view.from_place_of(name, entries)), len(shown) - 1)
            at = offset % ROWS_ON_A_PAGE
        offset = min(offset, max(len(shown) - 1, 0)) // ROWS_ON_A_PAGE * ROWS_ON_A_PAGE
        rows = [
            asdict(entry.row) | {"draft": tests["drafts"](entry), "page": link("edit", entry.row.name, view)}
            for entry in shown[offset : offset + ROWS_ON_A_PAGE]
        ]
        first = next((entry for entry in shown if not (entry.row.reviewed or entry.row.error)), None)
        return as_json(
            {
                "results": rows,
                "total": len(shown),
                "offset": offset,
                "limit": ROWS_ON_A_PAGE,
                "at": at,
                "counts": {show: sum(map(test, named)) for show, test in tests.items()},
                "first": first and link("edit", first.row.name, view),
                "unread": n_unread,
            }
        )

    @router.get("/next")
    def next_result(name: Name, view: Viewed) -> Response:
        """The next result after this one that is not reviewed, in a view of the list, which goes round."""
        entries, _ = listing.entries(float("inf"))
        rows = (entry.row for entry in (*view.from_place_of(name, entries), *view.ordered(view.shown(entries))))
        found = next((row.name for row in rows if not (row.reviewed or row.error or row.name == name)), None)
        named = view.with_name(entries)
        progress = {"reviewed": sum(entry.row.reviewed for entry in named), "total": len(named)}
        return as_json({"name": found, "page": found and link("edit", found, view), **progress})

    return router
