from django.urls import path, register_converter
from django.urls.converters import StringConverter

from catalog.views import backends, cases, coverage, health, ops, runs


class Segment(StringConverter):
    regex = r"[^/\x00]+"  # PostgreSQL refuses even to look for NUL


class OpName(StringConverter):
    regex = r"[^\x00]+"  # may hold slashes


register_converter(Segment, "segment")
register_converter(OpName, "op")

urlpatterns = [
    path("", coverage.coverage, name="coverage"),
    path("ops/<segment:domain>/<op:name>/", ops.op_page, name="op"),
    path("cells/<segment:slug>/<segment:domain>/<op:name>/", cases.cell_page, name="cell"),
    path("backends/<segment:slug>/", backends.backend_page, name="backend"),
    path("backends/<segment:slug>/cases/", cases.backend_cases, name="backend-cases"),
    path("backends/<segment:slug>/measure/", backends.measure_again, name="measure"),
    path("runs/", runs.run_list, name="runs"),
    path("runs/<int:pk>/", runs.run_page, name="run"),
    path("jobs/", runs.job_list, name="jobs"),
    path("pulse/", runs.pulse, name="pulse"),
    path("healthz", health.healthz),
]
