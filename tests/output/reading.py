"""Reading a table as a person does: a cell belongs to the heading that ends above it."""
import re
import unicodedata


def width(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def folds(text, corner):
    """The lines of each table whose first heading is `corner`."""
    blocks = [[line for line in block.split("\n") if line and not line.endswith(", continued:")]
              for block in text.split("\n\n")]
    return [lines for lines in blocks if lines and re.match(rf"  {corner}  ", lines[0])]


def column(text, corner, heading, after=None):
    """The cells under a heading, or under the one that follows the heading `after`."""
    pattern = "".join(rf"  +{re.escape(name)}(?: \[\d+\])?" for name in (after, heading) if name) + "(?=  |$)"
    (lines, found), = [(lines, found) for lines in folds(text, corner) if (found := re.search(pattern, lines[0]))]
    return [re.split(r"  +", line[:found.end()].strip())[-1] for line in lines[1:]]


def labels(text, corner):
    return [re.match(r"  ( *\S+)", line)[1] for line in folds(text, corner)[0][1:]]


def count(cell):
    return int(cell.replace(",", ""))


def shape(line, separator):
    """A line of `-x` with its numbers reduced to how they are written."""
    return [re.sub(r"^[KMG]/", "/", re.sub(r"\d", "0", re.sub(r"^(CPU|.+-)?\d+", r"\g<1>1", cell)))
            for cell in line.split(separator)]
