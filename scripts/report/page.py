"""The HTML page: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from . import findings, history, paper_tables, reference, row_tables, words
from .findings import Group
from .history import History
from .model import Machine, Picture, Results
from .table import as_html

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
TONES = {"reproduced": "yes", "met": "yes", "not reproduced": "no", "missed": "no"}


def image(picture: Picture) -> str:
    source = quote(picture.svg, safe=" /:=;,'()<>")
    return f'<img alt="{escape(picture.description)}" src="data:image/svg+xml,{source}">\n'


def gallery(pictures: Sequence[Picture]) -> str:
    """Where there are many, all but three of each kind are folded away."""
    shown = more = ""
    for i, picture in enumerate(pictures):
        if len(pictures) > 10 and sum(other.name == picture.name for other in pictures[:i]) >= 3:
            more += image(picture)
        else:
            shown += image(picture)
    return f"<div class=figures>{shown}</div>" + (more and folded("More figures", f"<div class=figures>{more}</div>"))


def badges(group: Group) -> str:
    return " ".join(
        f'<span class="badge {TONES.get(verdict, "")}">{escape(group.verdict_text(verdict))}</span>'
        for verdict in group.verdicts
        if verdict
    )


def folded(summary: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{summary}</summary>{body}</details>\n"


def outcome(heading: str, group: Group, where: str) -> str:
    measured = f"<b>{escape(group.measured)}</b> " if group.values else ""
    beside = "".join(
        f"<p class=why>{escape(one.first.text)}: <b>{escape(one.measured)}</b>" for one in group.companions
    )
    why = group.why and f"<p class=why>{escape(group.why)}"
    return f"<div class=found><small>{heading}</small>{measured}{badges(group)}{beside}{why}<p>{escape(where)}</div>"


def scorecard(machines: Sequence[Machine], anchors: dict[str, str]) -> str:
    cards = []
    for claim in findings.claims_across(machines):
        lead = findings.fullest(claim)
        rules = {one.rule for one in lead.findings}
        needs = f"; needs {lead.first.rule}" if len(rules) == 1 and lead.first.rule else ""
        outcomes = ""
        for machine, group in claim:
            where = group.hardware if group.values else "" if group.why else group.first.reason
            outcomes += outcome("measured", group, (f"{machine.name}: " if len(machines) > 1 else "") + where)
        if other := lead.in_reference:
            outcomes += outcome(f"{reference.NAME}, not this machine", other, other.hardware)
        cards.append(
            f'<div class=claim><div><small><a href="#{anchors[lead.results.name]}">{escape(lead.results.name)}</a>'
            f"</small>{escape(lead.first.text)}<p>{escape(findings.quantity(lead.first) + needs)}</div>"
            f"<div><small>published</small><b>{escape(lead.published)}</b>"
            f"<p>hardware: {escape(lead.results.paper_hardware or 'not stated')}</div>{outcomes}</div>\n"
        )
    if not cards:
        return "<p>These experiments test no published claims."
    caveat = "The authors had other hardware, so “not reproduced” means only that it did not hold here."
    caveat += f" Ranges and counts are over a claim's cases. {words.SINGLE} marks a figure from a single sample."
    return f"<p class=note>{caveat}</p>{''.join(cards)}"


def statements(results: Results) -> str:
    parts = []
    for title, listed in (("Claims", results.claims), ("Targets", results.targets), ("For context", results.context)):
        parts += [f"<h4>{title}</h4>"] if listed else []
        for group in findings.groups(results, listed):
            measured = f": <b>{escape(group.measured)}</b>" if group.values else ""
            summary = f"{escape(group.first.text)}{measured} {badges(group)}"
            parts.append(folded(summary, as_html(findings.listing(group))))
    return "".join(parts)


def experiment(results: Results) -> str:
    notices = results.notices + row_tables.gaps([results])
    own = [picture for picture in results.pictures if picture.name == "paper"]
    others = [picture for picture in results.pictures if picture.name != "paper"]
    parts = [f'<div class="figures paper">{"".join(map(image, own))}</div>'] if own else []
    parts += [f"<p class=notice>{escape(notice)}</p>" for notice in notices]
    for source, table in zip(results.tables, paper_tables.all_of(results), strict=True):
        parts.append(f"<h4>{escape(source.title)}</h4>{as_html(table)}")
    if others:
        parts.append(gallery(others))
        parts.append("<p class=note>Marks are medians. Bars are 95% intervals, from six samples up.</p>")
    summary, detail, omitted = row_tables.summary(results), row_tables.detail(results), row_tables.omissions(results)
    parts.append(f"<h4>Median {escape(results.metric.name)}</h4>")
    parts.append(as_html(summary) if summary.rows else "<p>Nothing was measured.</p>")
    if detail.rows:
        parts.append(folded("Every row, with intervals and phases", as_html(detail)))
    if omitted.rows:
        skipped = sum(row.status == "skipped" for row in results.rows)
        failed = sum(row.status != "ok" for row in results.rows) - skipped
        title = f"Not measured, and why: {skipped} skipped"
        title += f' <span class="badge no">{failed} failed</span>' if failed else ""
        parts.append(folded(title, as_html(omitted), is_open=failed > 0 or not summary.rows))
    return "".join(parts) + statements(results)


def section(name: str, anchor: str, machines: Sequence[Machine]) -> str:
    runs = [(machine, results) for machine in machines for results in machine.experiments if results.name == name]
    lead = runs[0][1]
    columns = ""
    for machine, results in runs:
        heading = f"<h3>{escape(machine.name)} <small>{escape(results.hardware)}</small></h3>"
        columns += f"<div>{heading * (len(machines) > 1)}{experiment(results)}</div>"
    return (
        f'<section id="{anchor}"><h2>{escape(name)} <small>{escape(lead.title)}</small></h2>'
        + (f"<p class=note>After {escape(lead.paper)}</p>" if lead.paper else "")
        + f"<div class=machines>{columns}</div></section>\n"
    )


def history_section(past: Sequence[History]) -> str:
    parts = [f"<h4>{escape(one.experiment)}</h4>{as_html(history.table(one))}{gallery(one.pictures)}" for one in past]
    return f"<h2>History</h2>{''.join(parts)}" if parts else ""


def about(machine: Machine) -> str:
    runs = dict.fromkeys(
        f"{row_tables.provenance(results)} Built by {results.build.get('compiler')} with {results.build.get('flags')}."
        for results in machine.experiments
    )
    return f"<p class=note><b>{escape(machine.name)}</b>: {escape(' '.join(runs))}</p>"


def document(title: str, body: str) -> str:
    return f"""<!doctype html>
<html lang=en><head><meta charset=utf-8><meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="{POLICY}">
<title>kmbench: {escape(title)}</title>
<style>{Path(__file__).with_name("page.css").read_text()}</style></head><body>
{body}</body></html>
"""


def page(machines: Sequence[Machine], notice: str, past: Sequence[History]) -> str:
    taken: set[str] = set()
    names = dict.fromkeys(results.name for machine in machines for results in machine.experiments)
    anchors = {name: words.slug(name, taken) for name in names}
    links = " ".join(f'<a href="#{anchor}">{escape(name)}</a>' for name, anchor in anchors.items())
    headlines = "".join(f"<div class=headline>{image(one.headline)}</div>" for one in machines if one.headline)
    body = f"""<h1>kmbench report</h1><nav>{links}</nav>
{f"<p class=notice>{escape(notice)}</p>" if notice else ""}
<div class=machines>{headlines}</div>
{history_section(past)}
<h2>Scorecard</h2>{scorecard(machines, anchors)}
{"".join(section(name, anchor, machines) for name, anchor in anchors.items())}
<h2>Machines</h2>{"".join(map(about, machines))}
"""
    return document(", ".join(machine.name for machine in machines), body)
