"""Plain text as LaTeX, so that a label is typeset as it was written. It needs no package."""

import re
import unicodedata

_SYMBOLS = {"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "≈": "approx", "→": "to", "∞": "infty", "√": r"sqrt{\,}"}
_SMALL_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_CAPITAL_GREEK = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_COMMANDS = (
    _SYMBOLS
    | {chr(code): name for code, name in enumerate(_SMALL_GREEK.split(), ord("α")) if name != "-"}
    | dict(zip("ΓΔΘΛΞΠΣΦΨΩ", _CAPITAL_GREEK.split(), strict=True))
    | {"ϵ": "epsilon", "ϕ": "phi"}
)
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"${character}$" for character in "<>|"}
    | {character: f"{{{character}}}" for character in "[*"}  # after a row's end, they would be read as its options
    | {character: f"$\\{name}$" for character, name in _COMMANDS.items()}
    | dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "oABEZHIKMNOPTYX", strict=True))
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r'\texttt{"}'}
    | {"−": "$-$", "\n": " "}
)


def escape(text: str) -> str:
    def script(match: re.Match[str]) -> str:
        digits = unicodedata.normalize("NFKC", match[0]).replace("−", "-")
        return f"${'^' if match[1] else '_'}{{{digits}}}$"

    text = re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))  # two hyphens would become a dash
    return re.sub("([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)|[₀-₉]+", script, text)
