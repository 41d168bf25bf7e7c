"""`make site` builds the manual with Sphinx. Its source is the repository's root, so links work there and on GitHub."""

project = html_title = "judgehouse"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/index.rst"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
html_theme = "furo"
html_show_copyright = html_copy_source = False
suppress_warnings = ["misc.highlighting_failure"]
