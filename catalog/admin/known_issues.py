"""The admin of known issues."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest

from catalog.admin.base import ModelAdmin
from catalog.models import KnownIssue


class _AdminIssueForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        if self.instance.pk is not None or self.errors:
            return
        if twins := KnownIssue(**self.cleaned_data).twins():
            raise forms.ValidationError(f"{twins[0]} names the same cases already. Change that one.")


@admin.register(KnownIssue)
class KnownIssueAdmin(ModelAdmin):
    form = _AdminIssueForm
    list_display = ["__str__", "backend", "op", "case", "only_these_cases", "note", "expires"]
    search_fields = ["backend", "op", "case", "note", "link"]
    readonly_fields = ["only_these_cases", "author", "created_at"]
    formfield_overrides = {models.URLField: {"assume_scheme": "https"}}

    @admin.display(description="Exact cases")
    def only_these_cases(self, issue: KnownIssue) -> str:
        return f"Only the {len(issue.exact_cases):,} that its fault held" if issue.exact_cases else ""

    def save_model(self, request: HttpRequest, obj: KnownIssue, form: Any, change: bool) -> None:
        obj.author = obj.author or request.user.get_username()
        obj.save()
