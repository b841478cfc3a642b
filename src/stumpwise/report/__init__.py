"""One HTML page about a model, which needs no network and runs no script.

evidence: which rows say what -> verdict, suspect_rows, figures -> page, with page.html
"""

from stumpwise.report.evidence import evidence_from_fit, evidence_from_rows
from stumpwise.report.page import write_report

__all__ = ["evidence_from_fit", "evidence_from_rows", "write_report"]
