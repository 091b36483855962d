"""What one file may take."""

MB = 1 << 20

MAX_BYTES = 25 * MB
LIGHT_TEXT_BYTES = 4 * MB
"""Text up to this size needs no process of its own."""
TEXT_BYTES = 50 * MB
DOCX_UNPACKED_BYTES = 50 * MB
XLSX_UNPACKED_BYTES = 250 * MB
"""More than for DOCX, because a sheet is streamed and a document is held whole."""
PIXELS = 50_000_000

SECONDS = 30
MEMORY_BYTES = 1024 * MB
PROCESSES = 4
