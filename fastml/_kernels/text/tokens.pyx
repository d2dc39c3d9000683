"""Documents as runs of tokens in one buffer of UTF-8, where every n-gram is a slice.

    "The cat, a hat"    WORDS           |the |cat |hat |
                        CHARACTERS      |t|h|e| |c|a|t|,| |a| |h|a|t|
                        PADDED_WORDS    | |t|h|e| | |c|a|t|,| | |a| | |h|a|t| |

Lone surrogates are encoded like other code points, so bytes sort as Python's strings do.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.scratch cimport Scratch
from ..common.simd cimport lowest_bit
from .growth cimport reserve
from .table cimport (
    PADDING, Probe, Table, clear_table, find_term, intern_term, probe_text, process_seed, reserve_terms, word_at,
)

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
    UNDERSCORE = 95
    CAPITAL_SIGMA = 0x3A3  # its lower case depends on its neighbours
    CAPITAL_DOTTED_I = 0x130  # its lower case is two characters
    CHARACTERS_PER_CHECKPOINT = 1 << 20
    STRIPE = 64  # the bytes that one mask describes

cdef uint64_t SEED = process_seed()
cdef uint32_t DESCRIPTIONS[2][N_TABULATED]  # of each character as it is, and of its lower case


cdef struct Text:
    const void* data
    Py_ssize_t length
    int unit_size
    int max_bytes  # of a character in UTF-8, in either case
    bint lowers


cdef struct WordRule:
    Py_ssize_t min_length  # in characters
    const Table* stop_words  # or NULL
    uint8_t* buffer  # with room for the longest document


cdef uint32_t describe(uint32_t character, bint lowers) noexcept nogil:
    if lowers:
        character = Py_UNICODE_TOLOWER(character)
    if Py_UNICODE_ISALNUM(character) or character == UNDERSCORE:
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


cdef inline void blank_ascii(const uint8_t* characters, Py_ssize_t count, bint lowers, uint8_t* out) noexcept nogil:
    """Do what `blank_separators` does, by comparisons that the C compiler vectorises."""
    cdef uint8_t code, is_letter, is_word, case_bit = 32 if lowers else 0
    cdef Py_ssize_t i
    for i in range(count):
        code = characters[i]
        is_letter = -(<uint8_t>((code | 32) - 97) < 26)  # every bit or none
        is_word = is_letter | -(<uint8_t>(code - 48) < 10) | -(code == UNDERSCORE)
        out[i] = (code | case_bit & is_letter) & is_word


cdef Py_ssize_t blank_separators(const code_unit* characters, const Text* text, uint8_t* out,
                                 Checkpoint* checkpoint) except -1 nogil:
    """Write the word characters as UTF-8 and a zero for each other one, and return the number of bytes."""
    cdef Py_ssize_t i, at = 0
    cdef uint32_t description
    cdef bint lowers = text.lowers
    if code_unit is uint8_t and text.max_bytes == 1:
        blank_ascii(<const uint8_t*>characters, text.length, lowers, out)
        return text.length
    for i in range(text.length):
        description = description_of(characters[i], lowers)
        at += encode(description & CODE_POINT & -(description & IS_WORD != 0), out + at)
        if (i + 1) & (CHARACTERS_PER_CHECKPOINT - 1) == 0:
            count_work(checkpoint, CHARACTERS_PER_CHECKPOINT)
    return at


cdef inline uint64_t nonzero_bits(const uint8_t* text) noexcept nogil:
    """Return a bit for each of 64 bytes, which is set if the byte is not zero."""
    cdef uint64_t word, bits = 0, low_seven = 0x7F7F7F7F7F7F7F7FULL
    cdef int i
    for i in range(8):
        word = word_at(text + 8 * i)
        word = (((word & low_seven) + low_seven) | word) & ~low_seven  # each byte's top bit has the answer
        bits |= word * 0x0002040810204081ULL >> 56 << 8 * i  # the product gathers those in its top byte
    return bits


cdef inline bint is_counted(const WordRule* rule, const uint8_t* word, Py_ssize_t size, bint is_ascii) noexcept nogil:
    cdef Py_ssize_t i, length = size
    cdef Probe probe
    if not is_ascii and size < 4 * rule.min_length:
        for i in range(size):
            length -= word[i] >> 6 == 2  # it continues a character
    if rule.stop_words == NULL:
        return length >= rule.min_length
    probe_text(&probe, word, size, SEED)
    return (length >= rule.min_length) & (find_term(rule.stop_words, &probe) < 0)


cdef Py_ssize_t copy_words(const WordRule* rule, Py_ssize_t n_bytes, bint is_ascii, uint8_t* out, uint32_t* starts,
                           Checkpoint* checkpoint) except -1 nogil:
    """Copy the counted runs of nonzero bytes from the rule's buffer to `starts[0]` on, and return how many there are.

    No predictor knows where a word ends, so the ends are read from masks of 64 bytes.
    """
    cdef uint8_t* text = rule.buffer
    cdef Py_ssize_t stripe, first, size, start = 0, at = starts[0], n_words = 0, is_kept
    cdef uint64_t bits, follow_word, firsts, ends, in_word = 0
    memset(text + n_bytes, 0, STRIPE + PADDING)
    for stripe in range(n_bytes // STRIPE + 1):
        first = stripe * STRIPE
        bits = nonzero_bits(text + first)
        follow_word = bits << 1 | in_word
        firsts, ends = bits & ~follow_word, follow_word & ~bits
        while ends:
            if not in_word:  # otherwise the word began in an earlier stripe
                start = first + lowest_bit(firsts)
                firsts &= firsts - 1
            size, in_word = first + lowest_bit(ends) - start, 0
            ends &= ends - 1
            if size <= PADDING:
                memcpy(out + at, text + start, PADDING)
            else:
                memcpy(out + at, text + start, size)
            out[at + size] = SPACE
            is_kept = is_counted(rule, text + start, size, is_ascii)
            at += (size + 1) & -is_kept
            n_words += is_kept
            starts[n_words] = at
        if firsts:
            start = first + lowest_bit(firsts)
        in_word = bits >> 63
        count_work(checkpoint, STRIPE)
    return n_words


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


cdef int scan(Tokens tokens, const code_unit* characters, const Text* text, const WordRule* rule,
              Checkpoint* checkpoint) except -1 nogil:
    """Add a document."""
    cdef Py_ssize_t n_spaces = text.length // 2 + 2  # bounds the words, and the spaces that padding adds
    tokens.make_room(n_spaces + (0 if tokens.unit == WORDS else text.length), text.length * text.max_bytes + n_spaces)
    cdef uint32_t* starts = tokens.starts + tokens.n_tokens
    if tokens.unit == WORDS:
        tokens.n_tokens += copy_words(rule, blank_separators(characters, text, rule.buffer, checkpoint),
                                      text.max_bytes == 1, tokens.text, starts, checkpoint)
    else:
        tokens.n_tokens += scan_characters(characters, text, tokens.unit == PADDED_WORDS, tokens.text, starts,
                                           checkpoint)
    return tokens.end_document()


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

    def add_words(self, words, stop_words, number_of):
        """Add a document that Python has tokenised, less the words that are in `stop_words`, which may be None.

        A word that is no string is stored as `number_of(word)`, or left out if that is None.
        """
        cdef int32_t number
        cdef uint8_t* out
        for word in words:
            if stop_words is not None and word in stop_words:
                continue
            if isinstance(word, str):
                self.add_string(word)
                continue
            found = number_of(word)
            if found is None:
                continue
            number = found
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
        cdef Py_ssize_t i, longest = 0, n_texts = len(held)
        cdef Scratch scratch = Scratch()
        cdef Text* texts = <Text*>scratch.take(n_texts * sizeof(Text))
        cdef WordRule rule = WordRule(min_length, NULL, NULL)
        cdef Checkpoint checkpoint = Checkpoint(<void*>callback, 0)
        if min_length < 1:
            raise ValueError("A word has at least one character.")
        if stop_words is not None:
            rule.stop_words = &stop_words.table
        for i in range(n_texts):
            string = held[i]
            texts[i] = view_text(string, lowercase)
            if lowercase and texts[i].unit_size > 1 and (
                    PyUnicode_FindChar(string, CAPITAL_SIGMA, 0, texts[i].length, 1) >= 0
                    or PyUnicode_FindChar(string, CAPITAL_DOTTED_I, 0, texts[i].length, 1) >= 0):
                held[i] = string = str.lower(string)
                texts[i] = view_text(string, False)
            longest = max(longest, texts[i].length * texts[i].max_bytes)
        rule.buffer = <uint8_t*>scratch.take(longest + STRIPE + PADDING if self.unit == WORDS else 0)
        with nogil:
            for i in range(n_texts):
                if texts[i].unit_size == 1:
                    scan(self, <const uint8_t*>texts[i].data, &texts[i], &rule, &checkpoint)
                elif texts[i].unit_size == 2:
                    scan(self, <const uint16_t*>texts[i].data, &texts[i], &rule, &checkpoint)
                else:
                    scan(self, <const uint32_t*>texts[i].data, &texts[i], &rule, &checkpoint)


cdef class TermSet:
    """Distinct strings, numbered in their order, for any number of threads to look up."""

    def __cinit__(self, strings):
        cdef Tokens tokens = Tokens(WORDS)
        cdef Probe probe
        reserve_terms(&self.table, len(strings), SEED)
        for string in strings:
            tokens.n_tokens = 0
            tokens.add_string(string)
            probe_text(&probe, tokens.text, tokens.starts[1] - 1, SEED)
            reserve_terms(&self.table, self.table.n_terms + 1, SEED)
            intern_term(&self.table, &probe)
            PyErr_CheckSignals()

    def __dealloc__(self):
        clear_table(&self.table)


cdef class Numbering:
    """A function that returns an object's place in a list, to which a new one is appended."""

    cdef dict numbers
    cdef list objects

    def __cinit__(self, list objects not None):
        self.numbers, self.objects = {}, objects

    def __call__(self, word):
        number = self.numbers.setdefault(word, len(self.objects))
        if number == len(self.objects):
            self.objects.append(word)
        return number
