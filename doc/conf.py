"""Sphinx settings. Neither the build nor the pages it makes use the network."""

import re
import warnings
from pathlib import Path

from docutils import nodes
from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.util import logging

import skcv_extra

project = "skcv-extra"
release = skcv_extra.__version__
html_title = project

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
# Docstrings mark names with single backticks, as scikit-learn's do.
default_role = "literal"

# The types are in the docstrings, in words.
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"
# Curly quotes would spoil defaults such as "auto".
smartquotes = False

# An example must not teach what scikit-learn is about to remove.
warnings.filterwarnings("error", category=FutureWarning, module="sklearn")

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "backreferences_dir": "generated/backreferences",
    "doc_module": ("skcv_extra",),
    "reference_url": {"skcv_extra": None},
    # Examples print what they mean to show, so they read the same when run as scripts.
    "capture_repr": (),
    "remove_config_comments": True,
    "default_thumb_file": str(Path(__file__).parent / "images" / "one_std_error.png"),
    "download_all_examples": False,
    "show_signature": False,
    "min_reported_time": float("inf"),
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_theme_options = {"navbar_align": "left", "footer_start": [], "footer_end": []}
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_sourcelink = False
html_math_renderer = "mathml"


def to_mathml(latex, node, *, as_block):
    # docutils lacks \dots, and hangs a subscript under a bare accented letter.
    latex = re.sub(r"\\dots\b", r"\\ldots", latex)
    latex = re.sub(
        r"\\(hat|bar|tilde)\s*(\{[^{}]*\}|\\[a-zA-Z]+|\w)(?=_)", r"{\g<0>{}}", latex
    )
    try:
        return tex2mathml(latex, as_block=as_block)
    except MathError as error:
        logging.getLogger(__name__).warning(str(error), location=node)
        return ""


def write_inline_math(translator, node):
    translator.body.append(to_mathml(node.astext(), node, as_block=False))
    raise nodes.SkipNode


def write_block_math(translator, node):
    for formula in node.astext().strip().split("\n\n"):
        mathml = to_mathml(formula, node, as_block=True)
        translator.body.append(f'<div class="formula">{mathml}</div>')
    raise nodes.SkipNode


def skip_generated_methods(app, what, name, member, skip, options):
    """scikit-learn adds the `set_*_request` methods to each class that it routes to."""
    return "RequestMethod" in getattr(member, "__qualname__", "") or None


def unlink_glossary_terms(app, env, node, text):
    """Inherited docstrings point into scikit-learn's glossary, which is not here."""
    return text if node["reftype"] == "term" else None


def setup(app):
    app.connect("autodoc-skip-member", skip_generated_methods)
    app.connect("missing-reference", unlink_glossary_terms)
    # Browsers draw MathML themselves, where MathJax would be fetched from elsewhere.
    app.add_html_math_renderer(
        "mathml", (write_inline_math, None), (write_block_math, None)
    )
