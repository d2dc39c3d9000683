"""Which features a node may split on: those that the interaction constraints allow, and a random share of them."""

from libc.math cimport ceil
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from .node cimport Node


cdef struct BitGenerator:  # the start of NumPy's `bitgen_t`
    void* state
    void* next_uint64
    uint32_t (*next_uint32)(void* state) noexcept nogil


cdef struct FeatureRules:
    Py_ssize_t n_features
    Py_ssize_t max_per_path  # distinct features between the root and a leaf, or 0 for any number
    Py_ssize_t n_groups
    const uint8_t* groups  # a mask for each; the features of a path must all be in one
    double share
    BitGenerator* random


cdef inline void allow_features(const FeatureRules* rules, const Node* nodes, Py_ssize_t parent,
                                uint8_t* is_allowed) noexcept nogil:
    """Mark the features that a node's children may use, or the root for -1. A child never has more than its parent."""
    cdef Py_ssize_t n = rules.n_features, n_used = 0, at = parent, group, feature
    cdef const uint8_t* members
    memset(is_allowed, 0, n)
    while rules.max_per_path and at >= 0:
        n_used += not is_allowed[nodes[at].split.feature]
        is_allowed[nodes[at].split.feature], at = True, nodes[at].parent
    if rules.n_groups == 0 and not 0 < rules.max_per_path <= n_used:
        memset(is_allowed, True, n)
    for group in range(rules.n_groups):
        members, at = rules.groups + group * n, parent
        while at >= 0 and members[nodes[at].split.feature]:
            at = nodes[at].parent
        for feature in range(n if at < 0 else 0):
            is_allowed[feature] |= members[feature]


cdef inline const uint8_t* draw_features(const FeatureRules* rules, const uint8_t* is_allowed,
                                         uint8_t* out) noexcept nogil:
    """Return a mask of a share of the allowed features. It is shuffled as NumPy does it, so seeds agree."""
    cdef Py_ssize_t n_allowed = 0, n_drawn, i, other
    cdef uint32_t mask = 0xffffffffU
    if rules.share >= 1:
        return is_allowed
    for i in range(rules.n_features):
        n_allowed += is_allowed[i]
    n_drawn = <Py_ssize_t>ceil(rules.share * n_allowed)
    for i in range(n_allowed):
        out[i] = i < n_drawn
    for i in range(n_allowed - 1, 0, -1):
        while mask >> 1 >= i:
            mask >>= 1
        other = i + 1
        while other > i:
            other = rules.random.next_uint32(rules.random.state) & mask
        out[i], out[other] = out[other], out[i]
    for i in range(rules.n_features - 1, -1, -1):  # from places among the allowed features to places among all
        n_allowed -= is_allowed[i]
        out[i] = is_allowed[i] and out[n_allowed]
    return out
