"""The trusted certificates, which are too slow to load for every HTTP client."""

from functools import cache

import httpx2

context = cache(httpx2.create_ssl_context)
