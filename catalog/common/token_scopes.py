"""What an API token may be allowed to do, and how its backends are written."""

import re

SCOPES = {
    "upload": "send runs, declarations and imports",
    "edit": "change domains, contracts and known issues, watch models, withdraw runs and queue jobs",
    "worker": "take jobs and send their reports",
}

BACKEND_PATTERN = re.compile(r"[a-z0-9._*-]{1,100}")  # a slug, in which * stands for anything
