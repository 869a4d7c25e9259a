import pytest
from django.core.cache import cache

from catalog.models import Capability
from catalog.onnx.loader import load_onnx_catalog
from tests.server.admin_pages import DOCUMENT, ROUTE, declared
from tests.server.api import Api


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        load_onnx_catalog()


@pytest.fixture
def api(db):
    return Api("upload", "edit", "worker")


@pytest.fixture
def sm_90(api):
    api.put(ROUTE, DOCUMENT)
    api.declare(declared("sm_90"))
    return Capability.objects.get(name="sm_90")


@pytest.fixture(autouse=True)
def nothing_cached():
    cache.clear()
