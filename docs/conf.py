"""How Sphinx builds the manual. `make docs` treats every warning, such as a broken link, as an error."""

from importlib.metadata import version as installed

project = "Partwise"
release = installed("partwise")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4  # GitHub's anchors, so that links work both there and on the site

default_role = "literal"  # docstrings put names in single backticks
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_ivar = True
python_use_unqualified_type_names = True

html_theme = "furo"
html_title = "Partwise"
html_show_copyright = False


def setup(app):
    """A named tuple's fields are described by its docstring, and have no text of their own."""
    app.connect("autodoc-skip-member", lambda app, what, name, member, *_: _is_field(member) or None)


def _is_field(member):
    return (member.__doc__ or "").startswith("Alias for field")
