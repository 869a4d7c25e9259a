SCOPES = {
    "upload": "send runs",
    "edit": "withdraw runs and queue jobs",
    "worker": "take jobs and send their reports",
}
