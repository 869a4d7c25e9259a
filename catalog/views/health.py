from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from catalog.models import Domain


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Domain.objects.exists()
    except DatabaseError:
        return JsonResponse({"detail": "The database does not answer."}, status=503)
    return JsonResponse({"detail": "Ready."})
