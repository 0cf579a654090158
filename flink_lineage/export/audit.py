"""A bundle for an auditor to keep."""

import hashlib
from pathlib import Path

from flink_lineage.export.destination import write_text
from flink_lineage.export.openlineage import json_lines
from flink_lineage.export.page.document import offline_page
from flink_lineage.export.report import report
from flink_lineage.export.selection import Selection
from flink_lineage.export.sheets import write_sheets, write_tag_flows


def write_bundle(selection: Selection, folder: Path) -> None:
    write_text(folder / "events.jsonl", json_lines(selection))
    write_sheets(selection, folder)
    write_tag_flows(selection, folder)
    write_text(folder / "lineage.html", offline_page(selection))
    write_text(folder / "report.html", report(selection))
    sums = [f"{_sha256(path)}  {path.name}\n" for path in sorted(folder.iterdir())]
    write_text(folder / "SHA256SUMS", iter(sums))


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
