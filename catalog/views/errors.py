from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    context = {"title": "Not found", "detail": "There is no page at this address."}
    return render(request, "opmatrix/error.html", context, status=404)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    context = {"title": "Not allowed", "detail": "Your account lacks the permission for this."}
    return render(request, "opmatrix/error.html", context, status=403)


def server_error(request: HttpRequest) -> HttpResponse:
    context = {"title": "Something broke", "detail": "The server failed. Its log has the cause."}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": context["detail"]}, status=500)
    # Without the request: finding its user needs the database, which may be what broke.
    return HttpResponse(render_to_string("opmatrix/error.html", context), status=500)
