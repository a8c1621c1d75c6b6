"""What a results file holds (docs/results.schema.json), as far as the report uses it."""

from dataclasses import dataclass, field
from functools import cached_property

Scalar = str | float | bool
Fields = dict[str, Scalar]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None
    single: bool = False  # it rests on a single sample

    def scaled(self, factor: float) -> "Estimate":
        if self.low is None or self.high is None:
            return Estimate(self.value * factor, single=self.single)
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio, with the harness's interval: the worst pairing of the two intervals' ends."""
        if self.low and self.high and other.low and other.high:
            return Estimate(self.value / other.value, self.low / other.high, self.high / other.low)
        return Estimate(self.value / other.value, single=self.single or other.single)


@dataclass(frozen=True)
class Metric:
    phase: str = "total"
    per_round: bool = False

    @property
    def name(self) -> str:
        return f"{self.phase} time" + (" per round" if self.per_round else "")


TOTAL = Metric()


@dataclass(frozen=True)
class Series:
    """One column of a table, one line of a plot."""

    impl: str
    ranks: int | None = None
    on_cpu: str = ""  # says so where a design for GPUs ran without one
    self_timed: bool = False
    shared_gpus: int = 0  # how many GPUs the ranks had, where that was fewer than one each

    @property
    def name(self) -> str:
        """As a finding has it."""
        return self.impl if self.ranks is None else f"{self.impl}@{self.ranks}"

    @property
    def notes(self) -> str:
        sharing = f"sharing {self.shared_gpus} GPU{'s' * (self.shared_gpus > 1)}" if self.shared_gpus else ""
        return "; ".join(filter(None, [self.on_cpu, sharing, "self-timed" * self.self_timed]))

    @property
    def label(self) -> str:
        ranks = "" if self.ranks is None else f", {self.ranks} rank{'' if self.ranks == 1 else 's'}"
        return self.impl + ranks + (self.notes and f" ({self.notes})")


@dataclass
class Row:
    case: Fields
    series: Series
    status: str
    reason: str
    verdict: str
    iterations: int | None
    seconds: dict[str, Estimate]
    per_round: dict[str, float]
    mean: float | None
    samples: list[float]  # of the total
    speedup: Estimate | None
    labels_differ: float | None
    hardware: str
    device: str
    inertia: float | None
    inertia_ratio: float | None
    held_out_loss: float | None
    imbalance: float | None
    largest_over_mean: float | None
    counters: dict[str, float]
    disturbed: list[str]
    details: Fields
    published: Fields

    def time(self, metric: Metric = TOTAL) -> Estimate | None:
        """None for a row that failed, whatever samples it left: a wrong answer has no speed."""
        time = self.seconds.get(metric.phase)
        if self.status != "ok" or time is None or time.value <= 0:
            return None
        if not metric.per_round:
            return time
        per_round = self.per_round.get(metric.phase)
        return time.scaled(per_round / time.value) if per_round else None

    @property
    def outcome(self) -> str:
        """Its status, with a wrong answer told from other failures."""
        return "wrong" if self.verdict == "wrong" else self.status

    @property
    def drifted(self) -> bool:
        return self.verdict == "drifted"

    @property
    def approximate(self) -> bool:
        return self.verdict == "approximate"

    @property
    def label(self) -> str:
        return self.series.label + (f" ({self.verdict})" if self.drifted or self.approximate else "")

    @property
    def flags(self) -> str:
        return "*" * (len(self.samples) == 1) + "†" * self.drifted + "§" * self.approximate + "‡" * bool(self.disturbed)


@dataclass
class Case:
    fields: Fields
    rows: dict[Series, Row]

    @property
    def published(self) -> Fields:
        return {name: value for row in self.rows.values() for name, value in row.published.items()}

    def ranking(self, metric: Metric = TOTAL) -> list[tuple[Row, Estimate]]:
        """Fastest first. Approximate rows do another job, so they come after all the others."""
        return sorted(self.times(metric), key=lambda pair: (pair[0].approximate, pair[1].value))

    def times(self, metric: Metric = TOTAL) -> list[tuple[Row, Estimate]]:
        return [(row, time) for row in self.rows.values() if (time := row.time(metric))]

    def speedup(self, row: Row, baseline: str, metric: Metric) -> Estimate | None:
        if metric == TOTAL:
            return row.speedup if row.time() else None
        own = None if row.approximate else row.time(metric)
        for other, time in self.times(metric):
            if own and other.series.impl == baseline:
                return Estimate(1) if other is row else time.over(own)
        return None


@dataclass
class Finding:
    text: str
    impl: str
    case: Fields
    measure: str
    reduce: str
    phase: str
    over: str
    published: float | None
    published_high: float | None
    measured: Estimate | None
    rule: str
    verdict: str
    reason: str
    why: str

    @property
    def measure_name(self) -> str:
        return self.measure.replace("seconds", "time").replace("_", " ")

    @property
    def is_ratio(self) -> bool:
        return self.measure.startswith("speedup") or self.reduce in ("growth", "worst", "steepest")


@dataclass
class PaperTable:
    """As the paper has it. `text` is `rows` as people read them."""

    title: str
    columns: list[str]
    rows: list[list[Scalar | None]]
    text: list[list[str]]
    note: str


@dataclass
class Picture:
    name: str
    description: str
    svg: str
    png: bytes
    pdf: bytes


@dataclass
class Results:
    """One experiment on one machine."""

    name: str
    title: str
    paper: str
    paper_hardware: str
    problem: str
    profile: str
    baseline: str
    label: str  # the user's own version
    ladder: list[str]  # the fields that are efforts, where quality is set against time
    began: str
    complete: bool
    processor: str
    threads: int
    gpu: str
    build: Fields
    notices: list[str]
    cases: list[Case]
    claims: list[Finding]
    targets: list[Finding]
    context: list[Finding]
    tables: list[PaperTable]
    pictures: list[Picture] = field(default_factory=list)
    reference: "Results | None" = None  # the same experiment on the H100, if this run had no GPU

    @property
    def date(self) -> str:
        return self.began[:10]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for case in self.cases for row in case.rows.values()]

    def rows_behind(self, finding: Finding) -> list[Row]:
        names = (finding.impl, finding.over)
        return [row for row in self.rows if row.series.name in names and finding.case.items() <= row.case.items()]

    @cached_property
    def series(self) -> list[Series]:
        """Those with at least one time."""
        timed = {row.series for row in self.rows if row.time()}
        return [series for series in dict.fromkeys(row.series for row in self.rows) if series in timed]

    @cached_property
    def metric(self) -> Metric:
        """Time per round where most of the claims, or without claims most of the targets, are put that way."""
        findings = self.claims or self.targets
        phases = [one.phase for one in findings if one.measure.endswith("per_round") and one.phase != "launch"]
        return Metric(max(phases, key=phases.count), True) if 2 * len(phases) > len(findings) else TOTAL

    @property
    def cpu(self) -> str:
        return f"{self.processor}, {self.threads} thread{'' if self.threads == 1 else 's'}"

    @property
    def hardware(self) -> str:
        return f"{self.gpu}; {self.cpu}" if self.gpu else self.cpu


@dataclass
class Machine:
    """One folder of results."""

    name: str
    experiments: list[Results]
    headline: Picture | None = None

    @property
    def hardware(self) -> str:
        return " and ".join(dict.fromkeys(results.hardware for results in self.experiments))
