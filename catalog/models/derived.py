"""The default branch's state. Only `catalog.ingest` writes these, and `rebuild` makes them again."""

from django.db import models
from django.urls import reverse

from catalog.models.backends import Backend
from catalog.models.ops import Op
from catalog.models.runs import Run


class SuiteState(models.Model):
    """One suite on one backend. Every other derived row belongs to one of these."""

    backend = models.ForeignKey(Backend, models.CASCADE, related_name="states")
    suite = models.CharField(max_length=200)
    base_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")  # None: partial runs only
    written_from = models.CharField(max_length=64, blank=True)  # a digest of the uploads in its rows
    has_results = models.BooleanField(default=False)
    domains = models.JSONField(default=list)  # of its results' ops, which would take a scan to find

    class Meta:
        constraints = [models.UniqueConstraint(fields=["backend", "suite"], name="one_state_a_suite")]

    def __str__(self) -> str:
        return f"{self.suite} on {self.backend}"


class Facets(models.Model):
    """What the filters and the cells know of a case."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="+")
    op = models.ForeignKey(Op, models.PROTECT, null=True, related_name="+")
    version = models.PositiveIntegerField(null=True)
    opset = models.PositiveIntegerField(null=True)
    dtype = models.CharField(max_length=200, blank=True)
    types = models.JSONField(default=dict)
    computed_as = models.CharField(max_length=200, blank=True)
    lowered = models.BooleanField()
    needs = models.JSONField(default=list)  # the ops that a lowered case runs
    constants = models.TextField(blank=True)  # the inputs that its model held, with commas between
    inputs_changed = models.BooleanField(null=True)
    outcome = models.CharField(max_length=20)
    reason = models.CharField(max_length=20, blank=True)
    # None means the state's base run, so that a new base run rewrites only what changed.
    partial_run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_index=False, related_name="+")
    # Of the other fields but a count, to find the changed rows without reading them.
    digest = models.BigIntegerField()

    class Meta:
        abstract = True


class CaseResult(Facets):
    """The current result of one case."""

    case = models.CharField(max_length=1000)
    message = models.TextField(blank=True)
    ulps = models.FloatField(null=True)
    features = models.TextField(blank=True)  # with commas between. No facet, since it would split every tally

    def __str__(self) -> str:
        return self.case


class Tally(Facets):
    """How many current cases have the same facets."""

    count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.count} {self.outcome}"


class PackedCases(models.Model):
    """A state's cases, counted and packed by `formats.packed_cases`. The frame of facts reads these."""

    state = models.OneToOneField(SuiteState, models.CASCADE, primary_key=True, related_name="packed")
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"The cases of {self.state}"


class Observation(models.Model):
    """A current entry of a report's determinism or fast-math section."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="+")
    op = models.ForeignKey(Op, models.PROTECT, null=True, related_name="+")
    case = models.CharField(max_length=1000, blank=True)
    detail = models.TextField(blank=True)

    class Meta:
        abstract = True
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.detail


class DeterminismObservation(Observation):
    """How well an op's results repeated."""

    observed_class = models.CharField(max_length=40)
    version = models.PositiveIntegerField(null=True)
    dtype = models.CharField(max_length=200, blank=True)
    repeats = models.PositiveIntegerField(null=True)


class FastMathObservation(Observation):
    """Whether one relaxation of floating-point arithmetic was seen."""

    flag = models.CharField(max_length=40)
    observed = models.BooleanField()


class TimingPoint(models.Model):
    """The time of one case in one run, in seconds."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="timings", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="+")
    op = models.ForeignKey(Op, models.PROTECT, null=True, related_name="+")
    case = models.CharField(max_length=1000)
    dtype = models.CharField(max_length=200, blank=True)
    size = models.BigIntegerField(null=True)
    bytes = models.BigIntegerField(null=True)
    flops = models.BigIntegerField(null=True)
    low = models.FloatField()
    median = models.FloatField()
    high = models.FloatField()
    samples = models.PositiveIntegerField(null=True)  # None: only their median was kept
    cpu_starved = models.BooleanField(default=False)
    computed_as = models.CharField(max_length=200, blank=True, default="")  # a narrower type
    is_current = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["state", "is_current"])]

    def __str__(self) -> str:
        return self.case

    def get_absolute_url(self) -> str:
        query = {"suite": self.state.suite, "case": self.case}
        return reverse("series", args=[self.state.backend.slug], query=query)


class OutcomeChange(models.Model):
    """A case whose outcome a run changed."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="changes")
    run = models.ForeignKey(Run, models.PROTECT, related_name="changes")
    op = models.ForeignKey(Op, models.PROTECT, null=True, related_name="changes")
    case = models.CharField(max_length=1000)
    before = models.CharField(max_length=20)
    after = models.CharField(max_length=20)

    def __str__(self) -> str:
        return f"{self.case}: {self.before} to {self.after}"


class OpTurn(models.Model):
    """A change in what an op's cases in the suite say, as `rules.history.Turn` describes it."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="turns")
    run = models.ForeignKey(Run, models.PROTECT, related_name="+")
    op = models.ForeignKey(Op, models.PROTECT, related_name="+")
    outcomes = models.PositiveSmallIntegerField()
    signs = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"{self.op} in {self.run}"


class OpMention(models.Model):
    """The first run of a suite to name an op. It keeps one that an upload added, or a retired one, listed."""

    state = models.ForeignKey(SuiteState, models.CASCADE, related_name="mentions")
    run = models.ForeignKey(Run, models.PROTECT, related_name="+")
    op = models.ForeignKey(Op, models.CASCADE, related_name="mentions")

    def __str__(self) -> str:
        return f"{self.op} in {self.run}"
