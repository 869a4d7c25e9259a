from django.contrib import admin

from catalog.admin import ops, runs, tokens

__all__ = ["ops", "runs", "tokens"]

admin.site.site_header = admin.site.site_title = "Opmatrix admin"
