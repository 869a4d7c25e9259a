"""How a view can tell that it is making a page of a static site."""

from django.http import HttpRequest


class StaticRequest(HttpRequest):
    """Asks for a page of a static site, which has no login, no jobs and no second pages."""

    is_static = True  # for the templates
    domains: tuple[str, ...] = ()  # those that the site has a matrix of
