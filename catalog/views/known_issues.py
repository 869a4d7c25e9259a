"""The list of known issues, and the form that adds one."""

from django import forms
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from catalog.editing.known_issues import mark_known
from catalog.models import KnownIssue
from catalog.queries.known_issues import MOST_RUNS, RECENT_DAYS, coverages_of
from catalog.views.paging import page_of


class _IssueForm(forms.ModelForm):  # type: ignore[type-arg]
    """A known issue, as the buttons on the pages of cells and gates send it."""

    link = forms.URLField(max_length=500, required=False, assume_scheme="https")
    offered = forms.CharField(required=False, widget=forms.HiddenInput)  # what an editable `case` began as

    class Meta:
        model = KnownIssue
        fields = ["backend", "domain", "op", "case", "link", "note", "expires"]

    def issue(self) -> KnownIssue:
        """Returns the issue, unsaved.

        A * is a wildcard only if the user typed it. In the name of a case or an op it is itself.
        """
        issue: KnownIssue = self.instance
        is_typed = self.cleaned_data["offered"] not in ("", issue.case)
        issue.literal = not is_typed and any("*" in name and name != "*" for name in (issue.op, issue.case))
        return issue


def known_issue_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, KnownIssue.objects.all())
    context = {
        "page": page,
        "coverages": coverages_of(page),
        "recent_days": RECENT_DAYS,
        "most_runs": MOST_RUNS,
    }
    return render(request, "opmatrix/known_issues.html", context)


@require_POST
@login_required
@permission_required("catalog.add_knownissue", raise_exception=True)
def add_known_issue(request: HttpRequest) -> HttpResponse:
    form = _IssueForm(request.POST, instance=KnownIssue(author=request.user.get_username()))
    if not form.is_valid():
        return render(request, "opmatrix/known_issue_form.html", {"form": form}, status=400)
    return redirect(f"{reverse('known-issues')}#issue-{mark_known(form.issue()).pk}")
