from tests.report.browser import browser, open_report
from tests.report.sweeps import home, photos, usual, wide

__all__ = ["browser", "home", "open_report", "photos", "usual", "wide"]
