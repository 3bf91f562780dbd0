"""How Sphinx builds the manual. `make docs` treats every warning, such as a broken link, as an error."""

from importlib.metadata import version as installed

project = "Partwise"
release = installed("partwise")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4  # GitHub's anchors, so that links work both there and on the site

default_role = "literal"  # docstrings put names in single backticks
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True}
napoleon_google_docstring = False
napoleon_use_ivar = True
python_use_unqualified_type_names = True

html_theme = "furo"
html_title = "Partwise"
html_show_copyright = False
