"""The API's addresses."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from catalog.api import (
    availability,
    backends,
    comparisons,
    domains,
    faults,
    findings,
    hosts,
    imports,
    jobs,
    known_issues,
    matrix,
    model_checks,
    runs,
    timings,
    watched_models,
    worker,
)


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> JsonResponse:
    """Answers 404 as JSON.

    It also keeps Django from redirecting a POST that lacks its slash, which curl takes for success.
    """
    hint = "" if request.path.endswith("/") else " Routes end with a slash."
    return JsonResponse({"detail": f"No such route. They are listed at /api/v1/docs/.{hint}"}, status=404)


_ATTEMPT = "jobs/<int:job>/attempts/<int:attempt>"

app_name = "api"
urlpatterns = [
    path("runs/", runs.RunList.as_view(), name="runs"),
    path("runs/<int:pk>/", runs.RunDetail.as_view(), name="run"),
    path("runs/<int:pk>/report/", runs.RunReport.as_view(), name="report"),
    path("matrix/", matrix.MatrixView.as_view(), name="matrix"),
    path("matrix.csv", matrix.MatrixAsCsv.as_view(), name="matrix-csv"),
    path("matrix.md", matrix.MatrixAsMarkdown.as_view(), name="matrix-markdown"),
    path("runs/<int:pk>/diff/", comparisons.RunDiff.as_view()),
    path("compare/", comparisons.CompareView.as_view()),
    path("gate/", comparisons.GateView.as_view()),
    path("known-issues/", known_issues.KnownIssueList.as_view()),
    path("known-issues/<int:pk>/", known_issues.KnownIssueDetail.as_view()),
    path("schemas/report/", runs.ReportSchema.as_view()),
    path("findings/", findings.FindingList.as_view(), name="findings"),
    path("faults/", faults.FaultList.as_view(), name="faults"),
    path("timings/", timings.TimingList.as_view()),
    path("availability/", availability.AvailabilityView.as_view()),
    path("imports/<segment:format_name>/", imports.ImportView.as_view()),
    path("domains/<segment:domain>/", domains.DomainView.as_view(), name="domain"),
    path("contracts/<segment:domain>/<op:op>/", domains.ContractView.as_view()),
    path("backends/<segment:slug>/declaration/", backends.DeclarationView.as_view(), name="declaration"),
    path("backends/<segment:slug>/floor/", backends.FloorView.as_view()),
    path("backends/<segment:slug>/support.md", backends.SupportAsMarkdown.as_view(), name="support"),
    path("model-checks/", model_checks.ModelCheck.as_view()),
    path("watched-models/", watched_models.WatchedModelList.as_view()),
    path("watched-models/<op:name>/", watched_models.WatchedModelDetail.as_view()),
    path("most-wanted/", watched_models.MostWanted.as_view()),
    path("jobs/", jobs.JobList.as_view()),
    path("jobs/<int:pk>/", jobs.JobDetail.as_view()),
    path("jobs/batch/", jobs.JobBatch.as_view()),
    path("jobs/<int:pk>/cancel/", jobs.CancelJob.as_view()),
    path("jobs/<int:pk>/retry/", jobs.RetryJob.as_view()),
    path("workers/", hosts.WorkerList.as_view()),
    path("workers/heartbeat/", worker.Beat.as_view()),
    path(f"{_ATTEMPT}/imports/<segment:format_name>/", worker.FinishByImport.as_view()),
    path("jobs/<int:job>/claim/", worker.Claim.as_view()),
    path(f"{_ATTEMPT}/progress/", worker.Progress.as_view()),
    path(f"{_ATTEMPT}/report/", worker.Finish.as_view()),
    path(f"{_ATTEMPT}/error/", worker.Fail.as_view()),
    path(f"{_ATTEMPT}/release/", worker.Release.as_view()),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path(
        "docs/",
        SpectacularSwaggerSplitView.as_view(url_name="api:schema", template_name="opmatrix/api.html"),
        name="docs",
    ),
    re_path("", no_such_route),
]
