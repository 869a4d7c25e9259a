"""The top-level routes: the pages, the API, the admin and the login."""

from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from catalog.views.login import LoginPage

urlpatterns = [
    path("", include("catalog.views.urls")),
    path("api/v1/", include("catalog.api.urls")),
    path("admin/", admin.site.urls),
    path("login/", LoginPage.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("favicon.ico", RedirectView.as_view(url=static("opmatrix/icon.svg"))),  # the admin names none
]

handler400 = "catalog.views.errors.bad_request"
handler403 = "catalog.views.errors.forbidden"
handler404 = "catalog.views.errors.not_found"
handler500 = "catalog.views.errors.server_error"
