"""`threadhand demo`: a tour on the real engine, with a small tracker as its MCP server."""
