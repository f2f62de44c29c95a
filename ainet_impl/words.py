"""The 64-bit words that a net is made of, and the layout of the heap's first words.

A *term* is one end of a wire: `payload << 16 | tag`, with an even tag.

- PORT and WAIT point at a slot: an auxiliary port, or a principal port of a waiter. That slot holds the
  other end of the wire, so whoever stores such a term must write back to it.
- Any other tag is a kind of cell, and the term is that cell's principal port. The payload is the index
  of the cell's node, or the cell's only field if it is an immediate.

A node is the cell's auxiliary slots, then its fields. A *value* is odd: `integer << 2 | 1`, or
`handle << 2 | 3` for anything that the value table holds.
"""

TAG_BITS = 16
TAG_MASK: int = 2**TAG_BITS - 1
PORT = 0
WAIT = 2
DEAD = 4  # in each word of a node that awaits the sweep
FIRST_KIND = 6

INTEGER_BITS = 62
IMMEDIATE_BITS = 64 - TAG_BITS
INTEGER = 1
HANDLE = 3
FALSE, TRUE = 1 << 2 | HANDLE, 2 << 2 | HANDLE  # the value table's first handles, after null

# A causal name is two integer fields, after the cell's own.
NAME_FIELDS = 2
HALF_NAME_BITS = 32

# Word 0 is always 0, so that a free list may be followed past its end.
# The rest are offsets in an *arena*, where a worker keeps track of its memory. The first starts the heap.
MAIN = 0
NEXT_ARENA = 1
TOP = 2  # the first word never handed out
LIMIT = 3
COUNTER = 4
STACK_SIZE = 5
DEFERRED_SIZE = 6
REFILL_SIZE = 7
# Three tables, by the size of a node.
FREE_LISTS = 8
CURSORS = 128
CREDITS = 200
SCRATCH = CREDITS  # no node has size 0
LARGEST_EXACT_SIZE = 64
DEFERRED = 272  # the pairs that machine code leaves to Python
DEFERRED_PAIRS = 256
ARENA_SIZE = DEFERRED + 2 * DEFERRED_PAIRS
FIRST_NODE = ARENA_SIZE
