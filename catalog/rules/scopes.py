SCOPES = {
    "upload": "send runs, declarations and imports",
    "edit": "change domains, contracts and known issues, withdraw runs and queue jobs",
    "worker": "take jobs and send their reports",
}
