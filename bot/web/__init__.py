"""The HTTP server: the API, webhooks, the console, sign-in and health. All are clients of the engine."""
