"""Django's settings. Each that a user may change is an OPMATRIX_ variable, listed in docs/server.md."""

from datetime import timedelta
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from project.secret_key import stored_secret_key
from runners.common.home import home_folder

env = environ.Env()
ROOT = Path(__file__).resolve().parents[1]
HOME = home_folder()

DEBUG = False
SECRET_KEY = env.str("OPMATRIX_SECRET_KEY", "") or stored_secret_key(HOME / "secret-key")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("OPMATRIX_ALLOWED_HOSTS", default=[])]
REQUIRE_LOGIN = env.bool("OPMATRIX_REQUIRE_LOGIN", False)
ANONYMOUS_RATE = max(env.int("OPMATRIX_ANONYMOUS_RATE", 6000), 1)
LEASE_SECONDS = max(env.float("OPMATRIX_LEASE_SECONDS", 120), 4)  # a worker renews once a second
DATABASE_WAIT_SECONDS = min(max(env.float("OPMATRIX_DATABASE_WAIT_SECONDS", 30), 0.1), 3600)

public_url = urlsplit(env.str("OPMATRIX_PUBLIC_URL", ""))
BEHIND_TLS_PROXY = public_url.scheme == "https"
if public_url.geturl():
    if not public_url.hostname or public_url.path.strip("/"):
        raise ImproperlyConfigured(
            "OPMATRIX_PUBLIC_URL must look like https://ops.example.com, with no path."
        )
    ALLOWED_HOSTS.append(public_url.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{public_url.scheme}://{public_url.netloc}"]
if BEHIND_TLS_PROXY:
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = public_url.netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

if database_url := env.str("OPMATRIX_DATABASE_URL", ""):
    database = env.db_url_config(database_url)
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "opmatrix.sqlite3"}
if "sqlite" in database.get("ENGINE", ""):
    database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",  # pages are read while an upload is written
        "transaction_mode": "IMMEDIATE",  # or a second writer fails instead of waiting its turn
        "timeout": 120,
    }
else:
    database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    database |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "catalog",
    "axes",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "project.middleware.health_checks_for_any_host",
    "django.middleware.security.SecurityMiddleware",
    "project.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "project.middleware.NonBlockingSessions",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "project.middleware.anonymous_rate",
    "project.middleware.RequireLoginWhenAsked",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "catalog.views.login.back_to_the_page",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "project.urls"
WSGI_APPLICATION = "project.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

LOGIN_URL = "login"
CSRF_FAILURE_VIEW = "catalog.views.login.stale_form"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "coverage"
# Cookies ignore the port, and other Django projects run on localhost too.
SESSION_COOKIE_NAME = "opmatrix_session"
CSRF_COOKIE_NAME = "opmatrix_csrf"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # so that a stranger cannot lock the admin out
AXES_LOCKOUT_CALLABLE = "catalog.views.errors.locked_out"
AXES_ENABLE_ADMIN = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

DATA_UPLOAD_MAX_NUMBER_FILES = 2000  # Surefire writes a JUnit file for each class
FILE_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20  # beyond it each file is an open one, and a process has few

STATIC_URL = "static/"
PLOTLY_FOLDER = f"plotly-{version('plotly')}"  # versioned, so that browsers may keep the bundle for good
STATICFILES_DIRS = [
    ("opmatrix", ROOT / "static" / "opmatrix"),
    (PLOTLY_FOLDER, str(files("plotly") / "package_data")),
]
WHITENOISE_USE_FINDERS = True  # no collectstatic step
WHITENOISE_IMMUTABLE_FILE_TEST = rf"/{PLOTLY_FOLDER}/"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "catalog.api.access.BearerAuthentication",
        "catalog.api.access.ReadingSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["catalog.api.access.ScopeToWrite"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],  # for OpenAPI: views read their own
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "catalog.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "catalog.api.errors.answer_error",
    "URL_FORMAT_OVERRIDE": None,  # `format` is a word of ours
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Opmatrix",
    "DESCRIPTION": (
        "Which ML and GPU ops work on which backend, with evidence. [Back to the matrix](/).\n\n"
        "The examples are real requests with their answers. They follow a backend named `acme-npu`, "
        "which exists once you have sent those of `POST runs/`. Those that write need a token: see Authorize."
    ),
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "TAGS": [{"name": name} for name in ("matrix", "findings", "runs")],
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["catalog.api.access.ScopeToWrite"],
    "POSTPROCESSING_HOOKS": ["catalog.api.schema.add_documents", "catalog.api.examples.add_examples"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    # With DEBUG off, Django would only mail its errors.
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}
