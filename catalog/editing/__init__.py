"""The only code that changes contracts, aliases, ops and whole domains, for the admin and the API alike."""
