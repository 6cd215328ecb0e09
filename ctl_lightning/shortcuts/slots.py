"""What the slots in a template stand for. Each has a bound or an anchor, so erasing takes time linear in the text."""

START, END, BREAK, HEADER = "<start>", "<end>", "<break>", "<header>"
NUMBER, NAME, TEXT, LINES = "<number>", "<name>", "<text>", "<lines>"

TEXT_LENGTH, LINES_LENGTH = 300, 600
#: How a line of a header begins.
FIELD = r"\p{L}[\w-]{0,30}(?: [\w-]{1,20}){0,2}:"
_NOT_PROSE = r"(?!\p{Ll}[\p{Ll}']{0,40}[,.!?;:]{0,9}(?:\s|\z))"

EXPRESSIONS = {
    START: r"\A",
    END: r"\s{0,99}\z",
    BREAK: r"\n",
    HEADER: rf"(?:{FIELD}[^\n]*\n(?:[ \t][^\n]*\n)*+){{2,}}",
    NUMBER: r"(?<!\w)(?=[\w.:/,-]{0,20}?\d)(?>\w{1,40}(?:[.:/,-]\w{1,40}){0,6})",
    NAME: rf"(?-i:(?:{_NOT_PROSE}(?>\S{{1,200}})[ \t]{{1,9}}){{0,7}}?(?:{_NOT_PROSE}\S{{1,200}}?)??)",
    TEXT: rf"[^\n]{{0,{TEXT_LENGTH}}}?",
    LINES: rf"(?:.|\n){{0,{LINES_LENGTH}}}?",
}


def is_template(name: str) -> bool:
    return name.startswith((f"{START} ", f"{BREAK} ")) or name.endswith(f" {END}")
