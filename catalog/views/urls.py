from django.urls import path

from catalog.views import (
    availability,
    backends,
    capabilities,
    cases,
    coverage,
    determinism,
    findings,
    health,
    numerics,
    ops,
    runs,
)

urlpatterns = [
    path("", coverage.coverage, name="coverage"),
    path("ops/<segment:domain>/<op:name>/", ops.op_page, name="op"),
    path("cells/<segment:slug>/<segment:domain>/<op:name>/", cases.cell_page, name="cell"),
    path("backends/<segment:slug>/", backends.backend_page, name="backend"),
    path("backends/<segment:slug>/cases/", cases.backend_cases, name="backend-cases"),
    path("backends/<segment:slug>/measure/", backends.measure_again, name="measure"),
    path("determinism/", determinism.determinism_page, name="determinism"),
    path("numerics/", numerics.numerics_page, name="numerics"),
    path("findings/", findings.finding_list, name="findings"),
    path("capabilities/", capabilities.capability_matrix, name="capabilities"),
    path("capabilities/<segment:domain>/<op:name>/", capabilities.capability_page, name="capability"),
    path("availability/", availability.availability_page, name="availability"),
    path("runs/", runs.run_list, name="runs"),
    path("runs/<int:pk>/", runs.run_page, name="run"),
    path("jobs/", runs.job_list, name="jobs"),
    path("pulse/", runs.pulse, name="pulse"),
    path("healthz", health.healthz),
]
