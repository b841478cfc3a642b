"""Sphinx's settings for `make api`."""

from stumpwise import __version__ as release  # noqa: F401

project = "stumpwise"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 100
suppress_warnings = ["ref.ref", "ref.python"]  # scikit-learn's docstrings point into its manual
html_theme = "nature"
html_theme_options = {"sidebarwidth": 290}
smartquotes = False  # quoted words are values to type
html_show_copyright = False
