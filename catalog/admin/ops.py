from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog.admin.base import ModelAdmin, NoAddOrDelete, TabularInline
from catalog.models import Domain, Op, OpVersion


@admin.register(Domain)
class DomainAdmin(NoAddOrDelete, ModelAdmin):
    list_display = fields = ("name", "curated")
    readonly_fields = ["name"]


class VersionInline(NoAddOrDelete, TabularInline):
    model = OpVersion
    fields = readonly_fields = ("since", "deprecated", "signature", "dtypes")


@admin.register(Op)
class OpAdmin(NoAddOrDelete, ModelAdmin):
    list_display = fields = ("name", "domain", "category", "added_by_upload")
    list_filter = ["added_by_upload", "domain", "category"]
    readonly_fields = ["name", "domain", "added_by_upload"]
    search_fields = ["name"]
    ordering = ["domain__name", "name"]
    inlines = [VersionInline]
    actions = ["adopt"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Op]:
        return Op.objects.listed().order_by(*self.ordering)

    @admin.action(description="Adopt into the catalog", permissions=["change"])
    def adopt(self, request: HttpRequest, ops: QuerySet[Op]) -> None:
        adopted = ops.filter(added_by_upload=True).update(added_by_upload=False)
        self.message_user(request, f"Adopted {adopted} op(s).")
