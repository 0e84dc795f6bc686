"""The console at `/`, and the API docs at `/docs`. Every asset is served from here."""
