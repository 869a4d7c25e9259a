from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import WatchedModel


def watched_model_page(request: HttpRequest, name: str) -> HttpResponse:
    watched = get_object_or_404(WatchedModel, name=name)
    return render(request, "opmatrix/watched_model.html", {"watched": watched})
