from django import forms
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from catalog.models import KnownIssue
from catalog.queries.known_issues import standings
from catalog.views.cases import page_of


class _IssueForm(forms.ModelForm):  # type: ignore[type-arg]
    link = forms.URLField(max_length=500, required=False, assume_scheme="https")

    class Meta:
        model = KnownIssue
        fields = ["backend", "domain", "op", "case", "link", "note", "expires"]


def known_issue_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, KnownIssue.objects.all())
    return render(request, "opmatrix/known_issues.html", {"page": page, "standings": standings(page)})


@require_POST
@login_required
@permission_required("catalog.add_knownissue", raise_exception=True)
def add_known_issue(request: HttpRequest) -> HttpResponse:
    form = _IssueForm(request.POST, instance=KnownIssue(author=request.user.get_username()))
    if not form.is_valid():
        return render(request, "opmatrix/known_issue_form.html", {"form": form}, status=400)
    return redirect(f"{reverse('known-issues')}#issue-{form.save().pk}")
