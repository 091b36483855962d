"""Reading the web: which addresses, the download, its text and its links."""
