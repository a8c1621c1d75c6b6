"""Claims, targets and context: summed up to a line for each text, or listed case by case."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from . import cases, reference, style, words
from .model import Finding, Machine, Results, Row, Scalar
from .row_tables import provenance, with_footnotes
from .table import Table

HELD = ("reproduced", "met")
SAMPLES_TO_PUBLISH = 6


def form_of(finding: Finding) -> words.Format:
    return words.times if finding.is_ratio else words.seconds


def quantity(finding: Finding) -> str:
    """What the figure is, such as "least speedup per round of glsl"."""
    if finding.phase == "launch":
        return f"{finding.impl}, {words.LAUNCH}"
    prefix = {
        "min": "least ",
        "max": "greatest ",
        "growth": "growth in ",
        "worst": "greatest growth in ",
        "steepest": "steepest rise in ",
    }.get(finding.reduce, "")
    return f"{prefix}{'' if finding.phase == 'total' else finding.phase + ' '}{finding.measure_name} of {finding.impl}"


@dataclass
class Group:
    """The findings that one statement makes, one for each of its cases."""

    results: Results
    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def values(self) -> list[float]:
        return [one.measured.value for one in self.findings if one.measured]

    @property
    def published(self) -> str:
        """Over the cases that were measured, if any were, so that the two ranges can be compared."""
        compared = [one for one in self.findings if one.measured] or self.findings
        ends = [end for one in compared for end in (one.published, one.published_high) if end is not None]
        return words.span(ends, form_of(self.first))

    @property
    def measured(self) -> str:
        single = any(one.measured and one.measured.single for one in self.findings)
        text = words.span(self.values, form_of(self.first)) + words.SINGLE * single
        return f"{text} ({words.LAUNCH})" if self.values and self.first.phase == "launch" else text

    @property
    def companions(self) -> list["Group"]:
        """Context that is the same figure for another implementation, such as the same design on another interface."""

        def shape(group: Group) -> list[object]:
            return [(one.case, one.measure, one.reduce, one.phase) for one in group.findings]

        others = groups(self.results, self.results.context)
        return [one for one in others if one.values and one.first.impl != self.first.impl and shape(one) == shape(self)]

    @property
    def measured_with_companions(self) -> str:
        return "; ".join([self.measured, *(f"{one.measured} as {one.first.impl}" for one in self.companions)])

    @property
    def in_reference(self) -> "Group | None":
        """The same claim in the reference run, if that measured it and this run did not."""
        other = self.results.reference
        found = groups(other, other.claims) if other and not self.values else []
        return next((one for one in found if one.values and key_of(one.first) == key_of(self.first)), None)

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(sorted((one.verdict for one in self.findings), key=lambda word: word == "not measured"))

    def verdict_text(self, verdict: str) -> str:
        return verdict if len(self.findings) == 1 else f"{verdict} {self.verdicts[verdict]}/{len(self.findings)}"

    @property
    def verdict(self) -> str:
        return ", ".join(map(self.verdict_text, self.verdicts))

    @property
    def why(self) -> str:
        """Of the first case that did not hold, or else of the first that was not measured."""
        return min(self.findings, key=lambda one: (one.verdict in HELD, not one.measured)).why

    @property
    def rows(self) -> list[Row]:
        """Those of the implementations compared."""
        names = [name for one in self.findings for name in (one.impl, one.over)]
        impls = {*names, *map(impl_of, names)}
        return [row for row in self.results.rows if row.series.impl in impls]

    @property
    def without_gpu(self) -> list[str]:
        """The labels of the designs for GPUs that ran without one."""
        return list(dict.fromkeys(row.series.label for row in self.rows if row.series.on_cpu))

    @property
    def hardware(self) -> str:
        """The GPU is named only if one of the implementations compared ran on it."""
        on_gpu = any(row.hardware == "gpu" for row in self.rows)
        return "; ".join([self.results.hardware if on_gpu else self.results.cpu, *self.without_gpu])


def impl_of(name: str) -> str:
    """Without the number of ranks, which a finding adds as in "mpi-agents@4"."""
    return re.sub(r"@\d+$", "", name)


def key_of(finding: Finding) -> tuple[str, ...]:
    return finding.text, finding.impl, finding.measure, finding.reduce, finding.phase


def designs(results: Results) -> set[str]:
    """What a paper's first claim is about, or with no claims its context, at each rank count that they name."""
    names = [one.impl for one in results.claims or results.context if results.paper and one.impl != results.baseline]
    return {name for name in names if impl_of(name) == impl_of(names[0])}


def groups(results: Results, findings: Sequence[Finding]) -> list[Group]:
    found: dict[tuple[str, ...], Group] = {}
    for finding in findings:
        found.setdefault(key_of(finding), Group(results, [])).findings.append(finding)
    return list(found.values())


def claims_across(machines: Sequence[Machine]) -> list[list[tuple[Machine, Group]]]:
    """For each claim, what each machine found."""
    found: dict[tuple[str, ...], list[tuple[Machine, Group]]] = {}
    for machine in machines:
        for results in machine.experiments:
            for group in groups(results, results.claims):
                found.setdefault((results.name, *key_of(group.first)), []).append((machine, group))
    return list(found.values())


def fullest(claim: Sequence[tuple[Machine, Group]]) -> Group:
    """From the first of the machines that measured most of it."""
    return max((group for _, group in claim), key=lambda group: len(group.values))


def scorecard(machines: Sequence[Machine]) -> Table:
    """A line for each claim. The caption names the usual machine, and a line names its hardware only if it differs."""
    claims = [fullest(claim) for claim in claims_across(machines)]
    used = [group.results.hardware for group in claims if group.values]
    usual = max(used, key=used.count, default="")
    lines = []
    for group in claims:
        differs = group.values and (group.results.hardware != usual or group.without_gpu)
        hardware = group.hardware if differs else ""
        text = group.first.text + ("" if group.first.impl in group.first.text else f" ({group.first.impl})")
        other = group.in_reference
        elsewhere = f"{other.measured_with_companions}: {other.verdict}" if other else ""
        outcome = [group.measured_with_companions, group.verdict, elsewhere]
        lines.append([group.results.name, text, group.published, *outcome, group.why, hardware])
    exception = ", except where a line names its hardware" if any(line[-1] for line in lines) else ""
    caption = f"Measured on {usual}{exception}." if used else ""
    others = dict.fromkeys(provenance(other.results) for group in claims if (other := group.in_reference))
    caption += "".join(f" The {reference.NAME} is the committed one, on {one}" for one in others)
    caption = with_footnotes(caption.strip(), [line[3:6] for line in lines])
    head = ["Experiment", "Claim", "Published", "Measured", "Verdict", reference.NAME, "Why", "Hardware"]
    return Table(head, lines, caption, range(2, 4)).without_empty_columns()


def is_over_a_library(finding: Finding) -> bool:
    """Whether it is one case's ratio to a library."""
    return finding.over in style.PEERS and finding.reduce == "each"


def publishable(results: Results, finding: Finding) -> Finding:
    """Without its figure, if that is a ratio to a library that has too few samples."""
    rows = [row for row in results.rows_behind(finding) if row.series.name == finding.over]
    if finding.over in style.PEERS and any(0 < len(row.samples) < SAMPLES_TO_PUBLISH for row in rows):
        return replace(finding, measured=None, verdict="not measured")
    return finding


def listing(group: Group) -> Table:
    names, form = cases.telling(group.results), form_of(group.first)
    lines = [
        [
            cases.label(one.case, names) or "all cases",
            Group(group.results, [one]).published,
            words.value(one.measured, form),
            words.interval(one.measured, form),
            one.over,
            one.rule,
            one.verdict,
            one.reason,
        ]
        for one in group.findings
    ]
    measured = "launch calls only" if group.first.phase == "launch" else "measured"
    head = ["case", "published", measured, "95% interval", "over", "rule", "verdict", "why not"]
    caption = f"{group.first.text}. Figures: {quantity(group.first)}, from medians. {provenance(group.results)}"
    caption += f" Why: {group.why}" if group.values and group.why else ""
    caption = with_footnotes(caption, [line[2:3] for line in lines])
    return Table(head, lines, caption, range(1, 4)).without_empty_columns()


def records(results: Results) -> list[dict[str, Scalar | None]]:
    """Every finding in plain numbers, for CSV."""
    found = []
    for kind, findings in (("claim", results.claims), ("target", results.targets), ("context", results.context)):
        for one in findings:
            record: dict[str, Scalar | None] = {"kind": kind, "text": one.text, "quantity": quantity(one)}
            record |= {"over": one.over, "published": one.published, "published_high": one.published_high}
            for column, member in (("measured", "value"), ("measured_low", "low"), ("measured_high", "high")):
                record[column] = getattr(one.measured, member, None)
            record |= {"unit": "ratio" if one.is_ratio else "seconds", "rule": one.rule, "verdict": one.verdict}
            found.append({**record, "reason": one.reason, "why": one.why, **one.case})
    return found
