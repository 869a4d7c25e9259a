"""The WSGI application, for waitress or any other server."""

import gc
import os

from django.core.wsgi import get_wsgi_application

from project.bootstrap import SETTINGS

os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
application = get_wsgi_application()

# An upload makes objects by the hundred thousand and frees them at once. With Python's defaults, a third
# of its time would go to searching those, and all the loaded libraries, for cycles.
gc.freeze()
gc.set_threshold(200_000)
