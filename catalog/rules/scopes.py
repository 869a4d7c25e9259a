SCOPES = {
    "upload": "send runs, declarations and imports",
    "edit": "change domains and contracts, withdraw runs and queue jobs",
    "worker": "take jobs and send their reports",
}
