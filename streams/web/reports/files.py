"""The daily report as it is handed on: as a file, or as a few lines."""

from datetime import date

from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings
from streams.core.errors import UserError
from streams.core.language import Language, say, speaking
from streams.domain.outputs.workbook import workbook_of
from streams.domain.views.data import ViewData
from streams.web.reports.daily import daily_report, summary
from streams.web.views.data import RedisViewData
from streams.web.views.review import report

MEDIA_TYPES = {
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def report_file(data: ViewData, day: date | None, suffix: str) -> tuple[date, bytes]:
    """In the language in use. Without `day`, it is of the last whole one, which is returned too."""
    review = report(data, day)
    laid_out = daily_report(review, data.notice)
    return review.date, laid_out.html().encode() if suffix == "html" else workbook_of(laid_out)


def daily_summary(settings: Settings, store: RedisStore, day: date, language: Language) -> list[str]:
    """A report that cannot be made, as of a day with nothing on record, gets a line that says why."""
    with speaking(language):
        try:
            return summary(report(RedisViewData.of(settings, store), day))
        except UserError as error:
            return [say("Daily report"), str(error)]
