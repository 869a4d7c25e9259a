"""What the filters on the coverage page offer."""

from dataclasses import dataclass

from catalog.models import Domain, Op, OpVersion, Tally
from catalog.models.ops import UNCATEGORISED
from catalog.rules.dtypes import dtype_order, is_container


@dataclass(frozen=True)
class Choices:
    domains: list[str]
    categories: list[str]
    dtypes: list[str]
    opsets: list[int]
    suites: list[str]


def choices_in(domain: str) -> Choices:
    listed = Op.objects.listed()
    versions = list(OpVersion.objects.filter(op__domain__name=domain).values_list("since", "dtypes"))
    tallies = Tally.objects.filter(op__domain__name=domain)
    measured = list(tallies.values_list("dtype", "version", "opset", "state__suite").distinct())
    allowed = {dtype for _, dtypes in versions for dtype in dtypes if not is_container(dtype)}
    categories = listed.filter(domain__name=domain).values_list("category", flat=True).distinct()
    opsets = {since for since, _ in versions} | {number for _, *numbers, _ in measured for number in numbers}
    return Choices(
        domains=list(Domain.objects.filter(pk__in=listed.values("domain")).values_list("name", flat=True)),
        categories=sorted({category or UNCATEGORISED for category in categories}),
        dtypes=sorted(allowed | {dtype for dtype, *_ in measured if dtype}, key=dtype_order),
        opsets=sorted((opset for opset in opsets if opset is not None), reverse=True),
        suites=sorted({suite for *_, suite in measured}),
    )
