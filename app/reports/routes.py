"""`GET /reports`."""

from datetime import date
from typing import Annotated

from fastapi import Query, Request

from app.access.routes import keyed_router
from app.resources import resources
from easerve.state.documents import get_document
from easerve.state.placements import read_placements
from easerve.state.reports import Report, report_of

router = keyed_router("reports")


@router.get("/reports")
def report(
    request: Request,
    since: Annotated[date, Query(alias="from", description="The first day, in UTC.")] = date.min,
    until: Annotated[date, Query(description="The last day.")] = date.max,
) -> Report:
    """For each placement and day: impressions, clicks, and the orders credited to it."""
    service = resources(request)
    service.tallies.write()
    with service.database.snapshot() as connection:
        found = report_of(connection, read_placements(connection), since, until)
        found.generated = bool(get_document(connection, "generated_traffic"))
    return found
