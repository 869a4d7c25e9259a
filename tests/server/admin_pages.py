"""What the tests of the admin share: a small domain, and forms filled in as a browser would."""

from catalog.models import Domain, Token
from tests.support import declaration

ROUTE = "domains/com.acme/"
DOCUMENT = {
    "format": 1,
    "capabilities": [
        {"name": "sm_80"},
        {"name": "sm_90", "implies": ["sm_80"], "aliases": ["hopper"]},
        {"name": "sm_100", "implies": ["sm_90"]},
    ],
    "type_capabilities": {"bfloat16": ["sm_90"]},
    "ops": [
        {"name": "Old", "contract": {"capability_requirements": ["sm_80"]}},
        {"name": "New", "contract": {"capability_requirements": ["sm_90"]}},
        {
            "name": "Either",
            "availability": {"capabilities": [["hopper", "gfx90a"]], "extensions": [["KHR_x"]]},
        },
    ],
}


def address(row, view="change"):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/{view}/"


def shown(page):
    """The values that a browser would send for the page's form."""
    inlines = [inline.formset.management_form for inline in page.context["inline_admin_formsets"]]
    values = {}
    for field in (field for form in (page.context["adminform"].form, *inlines) for field in form):
        widget = field.field.widget
        if hasattr(widget, "decompress"):
            parts = field.value() if field.form.is_bound else widget.decompress(field.value())
            values |= {f"{field.name}_{index}": str(part or "")[:10] for index, part in enumerate(parts)}
        else:
            values[field.html_name] = field.value()
    return {name: value for name, value in values.items() if value is not None}


def saver(client, row):
    """Opens the row's form, and returns a function that saves it with some changes."""
    values = shown(client.get(address(row)))
    return lambda **changes: client.post(address(row), values | changes, follow=True)


def a_token():
    Token(name="ci", scopes=["upload"]).issue()
    return Token.objects.get(name="ci")


def onnx():
    return Domain.objects.get(name="ai.onnx")


def declared(*capabilities):
    return declaration("Old", "New", "Either", domain="com.acme", capabilities=capabilities)
