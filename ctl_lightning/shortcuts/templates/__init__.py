"""Leaks that came with the source: headers, datelines, signatures and footers."""
