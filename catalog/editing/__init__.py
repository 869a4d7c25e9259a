"""The only code that changes contracts, aliases and whole domains, for the admin and the API alike."""
