"""Documents as runs of tokens in one buffer of UTF-8, where every n-gram is a slice.

    "The cat, a hat"    WORDS           |the |cat |hat |
                        CHARACTERS      |t|h|e| |c|a|t|,| |a| |h|a|t|
                        PADDED_WORDS    | |t|h|e| | |c|a|t|,| | |a| | |h|a|t| |

Lone surrogates are encoded like other code points, so bytes sort as Python's strings do.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from ..common.scratch cimport Scratch
from ..tree.checkpoint cimport Checkpoint, count_work
from .growth cimport reserve
from .table cimport PADDING, Table, clear_table, find_term, hash_of, intern_term, process_seed, reserve_terms

cdef extern from "Python.h":
    Py_ssize_t PyUnicode_GetLength(object string) except -1  # which also makes a legacy string ready to be read
    Py_ssize_t PyUnicode_FindChar(object string, Py_UCS4 character, Py_ssize_t start, Py_ssize_t end, int direction)
    void* PyUnicode_DATA(object string)
    int PyUnicode_KIND(object string)
    bint PyUnicode_IS_ASCII(object string)
    # These only read Python's tables, which `re` and `str` use too.
    bint Py_UNICODE_ISALNUM(uint32_t character) nogil
    bint Py_UNICODE_ISSPACE(uint32_t character) nogil
    uint32_t Py_UNICODE_TOLOWER(uint32_t character) nogil

ctypedef fused code_unit:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    # A character's description is its code point and these flags.
    CODE_POINT = (1 << 21) - 1
    IS_WORD = 1 << 21
    IS_SPACE = 1 << 22
    N_TABULATED = 1 << 16
    SPACE = 32
    CAPITAL_SIGMA = 0x3A3  # its lower case depends on its neighbours
    CAPITAL_DOTTED_I = 0x130  # its lower case is two characters
    CHARACTERS_PER_CHECKPOINT = 1 << 20

cdef uint64_t SEED = process_seed()
cdef uint32_t DESCRIPTIONS[2][N_TABULATED]  # of each character as it is, and of its lower case


cdef struct Text:
    const void* data
    Py_ssize_t length
    int unit_size
    int max_bytes  # of a character in UTF-8, in either case
    bint lowers


cdef uint32_t describe(uint32_t character, bint lowers) noexcept nogil:
    if lowers:
        character = Py_UNICODE_TOLOWER(character)
    if Py_UNICODE_ISALNUM(character) or character == 95:  # the underscore
        return character | IS_WORD
    return character | IS_SPACE if Py_UNICODE_ISSPACE(character) else character


cdef void tabulate() noexcept:
    cdef Py_ssize_t character, lower
    for character in range(N_TABULATED):
        DESCRIPTIONS[False][character] = describe(character, False)
    for character in range(N_TABULATED):
        lower = Py_UNICODE_TOLOWER(character)
        DESCRIPTIONS[True][character] = DESCRIPTIONS[False][lower] if lower < N_TABULATED else describe(lower, False)


tabulate()


cdef inline uint32_t description_of(uint32_t character, bint lowers) noexcept nogil:
    return DESCRIPTIONS[lowers][character] if character < N_TABULATED else describe(character, lowers)


cdef inline Py_ssize_t encode(uint32_t code, uint8_t* out) noexcept nogil:
    """Write a code point as UTF-8, and return the number of bytes."""
    if code < 0x80:
        out[0] = code
        return 1
    cdef Py_ssize_t i, n_bytes = 2 + (code >= 0x800) + (code >= 0x10000)
    for i in range(n_bytes - 1, 0, -1):
        out[i] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = <uint8_t>(0xF00 >> n_bytes) | code
    return n_bytes


cdef Text view_text(string, bint lowers) except *:
    """Return a view that is valid for as long as the caller holds the string."""
    cdef Py_ssize_t length = PyUnicode_GetLength(string)
    return Text(PyUnicode_DATA(string), length, PyUnicode_KIND(string), 1 if PyUnicode_IS_ASCII(string) else 4, lowers)


cdef inline Py_ssize_t scan_words(const code_unit* characters, const Text* text, Py_ssize_t min_length, uint8_t* out,
                                  uint32_t* starts, Checkpoint* checkpoint) except -1 nogil:
    """Write the runs of at least `min_length` word characters from `starts[0]` on, and return how many there are.

    No predictor knows where a word ends, so the loop does not branch on that. It writes every character, and moves
    back over what turns out to be no word.
    """
    cdef Py_ssize_t i, at = starts[0], start = at, run = 0, n_words = 0, length = text.length, in_word, ends_word
    cdef bint lowers = text.lowers
    cdef uint32_t description
    for i in range(length):
        description = description_of(characters[i], lowers)
        in_word = -<Py_ssize_t>(description & IS_WORD != 0)  # masks, of every bit or none
        ends_word = -<Py_ssize_t>(run >= min_length) & ~in_word
        at += encode(description & CODE_POINT & in_word | SPACE & ~in_word, out + at)
        starts[n_words + 1] = at
        n_words -= ends_word
        start += (at - start) & ends_word
        at = start + ((at - start) & in_word)
        run = (run + 1) & in_word
        if (i + 1) & (CHARACTERS_PER_CHECKPOINT - 1) == 0:
            count_work(checkpoint, CHARACTERS_PER_CHECKPOINT)
    out[at] = SPACE
    starts[n_words + 1] = at + 1
    return n_words + (run >= min_length)


cdef inline Py_ssize_t add_character(uint32_t code, uint8_t* out, uint32_t* starts, Py_ssize_t count) noexcept nogil:
    starts[count + 1] = starts[count] + encode(code, out + starts[count])
    return count + 1


cdef inline Py_ssize_t scan_characters(const code_unit* characters, const Text* text, bint pads, uint8_t* out,
                                       uint32_t* starts, Checkpoint* checkpoint) except -1 nogil:
    """Write the characters from `starts[0]` on, and return how many there are.

    Several white spaces become one space. With `pads`, each word has spaces of its own instead.
    """
    cdef Py_ssize_t i, count = 0
    cdef uint32_t description
    cdef bint is_space, was_space = pads
    for i in range(text.length):
        description = description_of(characters[i], text.lowers)
        is_space = description & IS_SPACE != 0
        if pads and is_space != was_space:
            count = add_character(SPACE, out, starts, count)
        if not is_space or not (pads or was_space):
            count = add_character(description & CODE_POINT, out, starts, count)
        elif not pads:
            add_character(SPACE, out, starts, count - 1)
        was_space = is_space
        if (i + 1) & (CHARACTERS_PER_CHECKPOINT - 1) == 0:
            count_work(checkpoint, CHARACTERS_PER_CHECKPOINT)
    return add_character(SPACE, out, starts, count) if pads and not was_space else count


cdef Py_ssize_t scan(const code_unit* characters, const Text* text, Unit unit, Py_ssize_t min_length, uint8_t* out,
                     uint32_t* starts, Checkpoint* checkpoint) except -1 nogil:
    if unit == WORDS:
        return scan_words(characters, text, min_length, out, starts, checkpoint)
    return scan_characters(characters, text, unit == PADDED_WORDS, out, starts, checkpoint)


cdef Py_ssize_t drop_words(const Table* dropped, uint8_t* text, uint32_t* starts, Py_ssize_t count,
                           Checkpoint* checkpoint) except -1 nogil:
    """Close up the words that are not in the table, and return how many they are."""
    cdef Py_ssize_t i, size, start = starts[0], n_kept = 0
    for i in range(count):
        size = starts[i + 1] - start
        if find_term(dropped, text + start, size - 1, hash_of(text + start, size - 1, SEED)) < 0:
            memmove(text + starts[n_kept], text + start, size)
            starts[n_kept + 1] = starts[n_kept] + size
            n_kept += 1
        start += size
        count_work(checkpoint, size)
    return n_kept


cdef class Tokens:
    """The tokens of a block of documents. Only one thread at a time may use it."""

    def __cinit__(self, Unit unit):
        self.unit = unit
        reserve(&self.starts, &self.start_capacity, 1, sizeof(uint32_t))
        self.starts[0] = 0

    def __dealloc__(self):
        PyMem_RawFree(self.text)
        PyMem_RawFree(self.starts)
        PyMem_RawFree(self.document_ends)

    @property
    def n_bytes(self):
        return self.starts[self.n_tokens]

    cdef int make_room(self, Py_ssize_t n_tokens, Py_ssize_t n_bytes) except -1 nogil:
        n_bytes += self.starts[self.n_tokens]
        if n_bytes > INT32_MAX:
            with gil:
                raise ValueError("A document is too long. Cut it into parts of at most 250 million characters.")
        reserve(&self.text, &self.byte_capacity, n_bytes + PADDING, 1)
        return reserve(&self.starts, &self.start_capacity, self.n_tokens + n_tokens + 1, sizeof(uint32_t))

    cdef int end_document(self) except -1 nogil:
        reserve(&self.document_ends, &self.document_capacity, self.n_documents + 1, sizeof(Py_ssize_t))
        self.document_ends[self.n_documents] = self.n_tokens
        self.n_documents += 1
        return 0

    cdef int add_string(self, string) except -1:
        """Add a word as it is."""
        cdef Text text = view_text(string, False)
        cdef Py_ssize_t i, at = self.starts[self.n_tokens]
        self.make_room(1, text.length * text.max_bytes + 1)
        for i in range(text.length):
            at += encode((<const uint8_t*>text.data)[i] if text.unit_size == 1
                         else (<const uint16_t*>text.data)[i] if text.unit_size == 2
                         else (<const uint32_t*>text.data)[i], self.text + at)
        self.text[at] = SPACE
        self.n_tokens += 1
        self.starts[self.n_tokens] = at + 1
        return PyErr_CheckSignals() if self.n_tokens & 0xFFFF == 0 else 0

    def add_words(self, words, stop_words, dict numbers, list objects not None):
        """Add a document that Python has tokenised, less the words that are in `stop_words`, which may be None.

        A word that is no string is appended to `objects` once, and `numbers` has its place. If that is None, it is
        refused.
        """
        cdef int32_t number
        cdef uint8_t* out
        for word in words:
            if stop_words is not None and word in stop_words:
                continue
            if isinstance(word, str):
                self.add_string(word)
                continue
            if numbers is None:
                raise TypeError(f"Only strings can be joined into n-grams, and the tokenizer gave {word!r}.")
            number = numbers.setdefault(word, len(objects))
            if number == len(objects):
                objects.append(word)
            self.make_room(1, sizeof(number) + 2)
            out = self.text + self.starts[self.n_tokens]
            out[0] = OBJECT_MARK
            memcpy(out + 1, &number, sizeof(number))
            self.starts[self.n_tokens + 1] = self.starts[self.n_tokens] + sizeof(number) + 2
            self.n_tokens += 1
        self.end_document()

    def add_texts(self, strings, bint lowercase, Py_ssize_t min_length, TermSet stop_words, callback):
        """Tokenise and add documents. Words have at least `min_length` characters, and are not in `stop_words`."""
        cdef list held = list(strings)
        cdef Py_ssize_t i, count, n_texts = len(held)
        cdef Scratch scratch = Scratch()
        cdef Text* texts = <Text*>scratch.take(n_texts * sizeof(Text))
        cdef const Text* text
        cdef const Table* dropped = &stop_words.table if stop_words is not None and self.unit == WORDS else NULL
        cdef Checkpoint checkpoint = Checkpoint(<void*>callback, 0)
        cdef uint32_t* starts
        if min_length < 1:
            raise ValueError("A word has at least one character.")
        for i in range(n_texts):
            string = held[i]
            texts[i] = view_text(string, lowercase)
            if lowercase and texts[i].unit_size > 1 and (
                    PyUnicode_FindChar(string, CAPITAL_SIGMA, 0, texts[i].length, 1) >= 0
                    or PyUnicode_FindChar(string, CAPITAL_DOTTED_I, 0, texts[i].length, 1) >= 0):
                held[i] = string = str.lower(string)
                texts[i] = view_text(string, False)
        with nogil:
            for i in range(n_texts):
                text = &texts[i]
                count = text.length // 2 + 2  # bounds the words, and the spaces that padding adds
                self.make_room(count + (0 if self.unit == WORDS else text.length), text.length * text.max_bytes + count)
                starts = self.starts + self.n_tokens
                if text.unit_size == 1:
                    count = scan(<const uint8_t*>text.data, text, self.unit, min_length, self.text, starts, &checkpoint)
                elif text.unit_size == 2:
                    count = scan(<const uint16_t*>text.data, text, self.unit, min_length, self.text, starts,
                                 &checkpoint)
                else:
                    count = scan(<const uint32_t*>text.data, text, self.unit, min_length, self.text, starts,
                                 &checkpoint)
                self.n_tokens += drop_words(dropped, self.text, starts, count, &checkpoint) if dropped else count
                self.end_document()


cdef class TermSet:
    """Distinct strings, numbered in their order, for any number of threads to look up."""

    def __cinit__(self, strings):
        cdef Tokens tokens = Tokens(WORDS)
        cdef const uint8_t* text
        cdef Py_ssize_t length
        reserve_terms(&self.table, len(strings))
        for string in strings:
            tokens.n_tokens = 0
            tokens.add_string(string)
            text, length = tokens.text, tokens.starts[1] - 1
            reserve_terms(&self.table, self.table.n_terms + 1)
            intern_term(&self.table, text, length, hash_of(text, length, SEED))
            PyErr_CheckSignals()

    def __dealloc__(self):
        clear_table(&self.table)
