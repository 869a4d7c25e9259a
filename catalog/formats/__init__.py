"""One file a format, free of Django: bytes in, a document out."""
