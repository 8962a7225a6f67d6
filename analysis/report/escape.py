"""Users' names, written so that LaTeX, Markdown, a spreadsheet or a file system sees only text."""

import re
import unicodedata

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


_MATH = {letter: "\\" + _greek_command(letter) for letter in _GREEK} | {
    "$": r"\mathdollar",  # `\$` would bring in a bitmap font on a small TeX installation
    "→": r"\to",
    "×": r"\times",
    "±": r"\pm",
    "−": "-",
    "≤": r"\le",
    "≥": r"\ge",
    "≈": r"\approx",
    "≠": r"\ne",
    "∞": r"\infty",
    "√": r"\surd",
    "ℓ": r"\ell",
}

# Brackets and the star are braced since `\\` and booktabs' rules would take them as arguments.
_LATEX = str.maketrans(
    {char: "\\" + char for char in "_&%#{}"}
    | {char: "{" + char + "}" for char in "[]*"}
    | {char: rf"\ensuremath{{{command}}}" for char, command in _MATH.items()}
    | {char: rf"\textsuperscript{{{n}}}" for n, char in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {char: rf"\textsubscript{{{n}}}" for n, char in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {char: rf"{{\fontencoding{{T1}}\selectfont {char}}}" for char in "ąęįųĄĘĮŲþÞðÐđĐŋŊ«»‹›„‚"}
    | {
        "⁻": r"\textsuperscript{\ensuremath{-}}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def one_line(text: str) -> str:
    """`text` with composed accents, and a space for each line break or control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", text))


def latex(text: str) -> str:
    """Text that pdflatex prints as typed, with no package."""
    return re.sub(r"([-'])(?=\1)", r"\1{}", one_line(text).translate(_LATEX))


def markdown(text: str) -> str:
    """Text that CommonMark, GitHub and Jupyter print as typed.

    An underscore inside a word is not emphasis, so `hidden_size` stays readable in the source.
    """
    special = r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )"
    return re.sub(special, r"\\\g<0>", one_line(text))


def spreadsheet(text: str) -> str:
    """A CSV cell that no spreadsheet evaluates: a would-be formula gets a leading apostrophe."""
    text = one_line(text)
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
    return "'" + text if text.lstrip().startswith(tuple("=+-@")) and not is_number else text


def slug(text: str) -> str:
    """A piece of a file name that is safe on every system and in `\\includegraphics`."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_]+", "-", plain)[:40].strip("-") or "x"
