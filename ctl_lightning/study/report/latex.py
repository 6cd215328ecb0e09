"""report.tex: a document that compiles as it is, whose booktabs tables can be copied into a paper."""

import re
import unicodedata

import pandas as pd

from ctl_lightning.core.console import printable
from ctl_lightning.study.report.document import Document
from ctl_lightning.study.report.tables import as_strings

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,iftex}
\ifPDFTeX
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
%s\fi
\setlength{\parindent}{0pt}
\begin{document}
\raggedright"""
_TABLE = r"""\begin{table}[!ht]
\centering\small
\caption{%s}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}"""
_SPECIAL = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    # After `\\`, a bracket or a star would be read as its argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{DAGGER}": r"$^\dagger$",
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name.replace('ambda', 'amda')}"): f"$\\{name}$"
        for case, names in (
            ("CAPITAL", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"),
            ("SMALL", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho"),
            ("SMALL", "sigma tau upsilon phi chi psi omega"),
        )
        for name in names.split()
    },
}


def as_latex(document: Document) -> str:
    """The tables and notes, without the figures."""
    facts = [rf"\item[{name}] {_escape(fact)}" for name, fact in document.facts.items()]
    blocks = [
        rf"\section*{{{_escape(document.title)}}}",
        _escape(document.status),
        "\n".join([r"\begin{description}", *facts, r"\end{description}"]),
    ]
    for index, section in enumerate(document.sections):
        # A new page sets the tables that wait, so they stay under their heading.
        blocks += [r"\clearpage"] * (index > 0)
        blocks += [rf"\subsection*{{{_escape(section.title)}}}", *map(_escape, section.notes)]
        blocks += [_table(caption, table) for caption, table in section.tables.items()]
    body = "\n\n".join(blocks)
    return f"{_PREAMBLE % _stand_ins(body)}\n\n{body}\n\n\\end{{document}}\n"


def _table(caption: str, table: pd.DataFrame) -> str:
    strings = as_strings(table, _escape, r"\textbf{{{}}}", r"{{\scriptsize {}}}")
    strings.iloc[:, 1:] = strings.iloc[:, 1:].replace("[+-]", r"$\g<0>$", regex=True)  # signs, not hyphens
    style = strings.style.hide(axis="index")
    tabular = style.to_latex(column_format="l" + "r" * table.shape[1], hrules=True)
    return _TABLE % (_escape(caption), tabular.rstrip())


def _escape(text: str) -> str:
    escaped = "".join(_SPECIAL.get(char, char) for char in unicodedata.normalize("NFC", printable(text)))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # pairs would be set as a dash or a quotation mark


def _stand_ins(body: str) -> str:
    """pdfLaTeX stops at a character that it does not know. These print its number instead."""
    return "".join(
        rf"\ifcsname u8:\detokenize{{{char}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(char):04X}}}{{{{[U+{ord(char):04X}]}}}}\fi" + "\n"
        for char in sorted(set(body))
        if not char.isascii()
    )
