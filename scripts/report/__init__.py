"""Turns folders of results JSON into a page, figures and tables. See docs/running.md."""
