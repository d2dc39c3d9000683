"""Removing accents and markup from a text."""

import re
import unicodedata

_TAG = re.compile("<[^>]+>")


def strip_accents_unicode(s: str) -> str:
    """Remove the accents from a text in any script.

    Each character is decomposed by Unicode's form NFKD, and the combining marks are dropped.

    Parameters
    ----------
    s : str
        The text.

    Returns
    -------
    str
        The text without its accents.

    See Also
    --------
    strip_accents_ascii : Also drops all that has no form in ASCII.

    Examples
    --------
    >>> from fastml.feature_extraction.text import strip_accents_unicode
    >>> strip_accents_unicode("crème brûlée, καφές")
    'creme brulee, καφες'
    """
    if s.isascii():
        return s
    text = unicodedata.normalize("NFKD", s)
    for mark in filter(unicodedata.combining, set(text)):
        text = text.replace(mark, "")
    return text


def strip_accents_ascii(s: str) -> str:
    """Remove the accents from a text, and every character that has no form in ASCII.

    Parameters
    ----------
    s : str
        The text, which should be in the Latin script.

    Returns
    -------
    str
        What is ASCII of the text, after each character is decomposed by Unicode's form NFKD.

    See Also
    --------
    strip_accents_unicode : Keeps other scripts.

    Examples
    --------
    >>> from fastml.feature_extraction.text import strip_accents_ascii
    >>> strip_accents_ascii("crème brûlée, καφές")
    'creme brulee, '
    """
    return unicodedata.normalize("NFKD", s).encode("ascii", "ignore").decode()


def strip_tags(s: str) -> str:
    """Replace each HTML or XML tag by a space. It is no parser, so scripts and entities stay.

    Parameters
    ----------
    s : str
        The text with its markup.

    Returns
    -------
    str
        The text with a space for all that stands between "<" and the next ">".

    Examples
    --------
    >>> from fastml.feature_extraction.text import strip_tags
    >>> strip_tags("one<br>two")
    'one two'
    """
    end = s.rfind(">") + 1  # after it, every "<" would be followed in vain to the end of the text
    return _TAG.sub(" ", s[:end]) + s[end:]
