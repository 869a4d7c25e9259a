"""The admin's pages. Importing a module registers its models."""

from django.contrib import admin

from catalog.admin import (
    accounts,
    capabilities,
    contracts,
    declarations,
    domains,
    jobs,
    known_issues,
    ops,
    runs,
    tokens,
    watched_models,
)

__all__ = [
    "accounts",
    "capabilities",
    "contracts",
    "declarations",
    "domains",
    "jobs",
    "known_issues",
    "ops",
    "runs",
    "tokens",
    "watched_models",
]

admin.site.site_header = admin.site.site_title = "Opmatrix admin"
admin.site.enable_nav_sidebar = False  # the list of contracts needs the width
