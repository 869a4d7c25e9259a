"""What every page of the admin has: a form is carried out once, and never over an unseen edit."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern

from catalog.admin.guarded import GuardedForm
from catalog.editing.locking import lock_domains
from catalog.submissions import once

if TYPE_CHECKING:
    DjangoAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Any, Any]
else:  # generic only in the type stubs
    DjangoAdmin = admin.ModelAdmin
    TabularInline = admin.TabularInline


class ModelAdmin(DjangoAdmin):
    """The base of every admin page, which can also say why a row cannot be added or deleted."""

    never_added = ""  # why nobody can add a row here, whatever their permissions
    never_deleted = ""
    form_guards_itself = False

    @property
    def urls(self) -> list[URLPattern]:
        patterns = self.get_urls()
        for pattern in patterns:
            pattern.callback = once(pattern.callback)
        return patterns

    def lock(self, obj: Any) -> None:
        """Makes the row's writers take turns, until the transaction ends."""
        list(self.model._default_manager.filter(pk=obj.pk).select_for_update().values("pk"))

    def notice(self, obj: Any) -> str:
        """Returns what the row's page says above its fields."""
        return ""

    def why_not_delete(self, obj: Any) -> str:
        """Returns why nobody can delete this row, or nothing if those with the permission can."""
        return self.never_deleted

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not self.never_added and super().has_add_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        reason = self.why_not_delete(obj) if obj else self.never_deleted
        return not reason and super().has_delete_permission(request, obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **keywords: Any) -> Any:
        form = super().get_form(request, obj, change=change, **keywords)
        if not change or self.form_guards_itself:
            return form
        return type(form.__name__, (GuardedForm, form), {"Meta": form.Meta})  # type: ignore[attr-defined]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if self.never_added:
            return self._refusal(request, "Cannot be added here", self.never_added)
        return super().add_view(request, form_url, extra_context)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        obj = self.get_object(request, unquote(object_id))
        if obj and request.method == "POST":
            self.lock(obj)  # within the transaction of `once`; Django then reads the row again
        context = {"notice": self.notice(obj) if obj else "", **(extra_context or {})}
        return super().change_view(request, object_id, form_url, context)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        obj = self.get_object(request, unquote(object_id))
        reason = self.why_not_delete(obj) if obj and self.has_view_permission(request, obj) else ""
        if reason:
            return self._refusal(request, f"{obj} cannot be deleted", reason)
        return super().delete_view(request, object_id, extra_context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists the rows that nobody can delete, with the reason.

        Django would blame the user's permissions.
        """
        protected = [f"{obj}. {reason}" for obj in objs if (reason := self.why_not_delete(obj))]
        if protected:
            return [], {}, set(), protected
        return super().get_deleted_objects(objs, request)

    def _refusal(self, request: HttpRequest, title: str, reason: str) -> HttpResponse:
        context = {
            **self.admin_site.each_context(request),
            "title": title,
            "opts": self.opts,
            "reason": reason,
        }
        return TemplateResponse(request, "opmatrix/admin/refusal.html", context, status=403)


class PartOfDomainAdmin(ModelAdmin):
    """The admin of rows in a domain's document, whose writers all lock the domain."""

    def lock(self, obj: Any) -> None:
        lock_domains([obj.domain_id])


class RecordAdmin(ModelAdmin):
    """The admin of rows that only actions change, which keep the derived tables and the workers in step."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)
