// The one list of OpenSHMEM's types. A list calls X(with, type, its name in a function's) for each. The types that are
// only other names for earlier ones go through ALIASES, which keeps or drops them: a generic call must not list them.
#ifndef MULLION_SHMEM_TYPES_H
#define MULLION_SHMEM_TYPES_H

// NOLINTBEGIN(modernize-use-using)
__extension__ typedef float _Complex mullion_shmem_complexf;
__extension__ typedef double _Complex mullion_shmem_complexd;
// NOLINTEND(modernize-use-using)

// clang-format off
#define MULLION_SHMEM_KEEP(...) __VA_ARGS__
#define MULLION_SHMEM_DROP(...)

#define MULLION_SHMEM_BYTES(X, ALIASES, with)                                           \
  X(with, char, _char) X(with, signed char, _schar) X(with, unsigned char, _uchar)      \
  ALIASES(X(with, int8_t, _int8) X(with, uint8_t, _uint8))
#define MULLION_SHMEM_SHORTS(X, ALIASES, with)                                          \
  X(with, short, _short) X(with, unsigned short, _ushort)                               \
  ALIASES(X(with, int16_t, _int16) X(with, uint16_t, _uint16))
#define MULLION_SHMEM_WORDS(X, ALIASES, with)                                           \
  X(with, int, _int) X(with, long, _long) X(with, long long, _longlong)                 \
  X(with, unsigned int, _uint) X(with, unsigned long, _ulong) X(with, unsigned long long, _ulonglong) \
  ALIASES(X(with, int32_t, _int32) X(with, int64_t, _int64) X(with, uint32_t, _uint32)  \
          X(with, uint64_t, _uint64) X(with, size_t, _size) X(with, ptrdiff_t, _ptrdiff))
#define MULLION_SHMEM_FLOATS(X, ALIASES, with) X(with, float, _float) X(with, double, _double)

// Those that can be waited for, swapped, combined bit by bit, ordered or moved, and added.
#define MULLION_SHMEM_FLAGS(X, ALIASES, with) MULLION_SHMEM_SHORTS(X, ALIASES, with) MULLION_SHMEM_WORDS(X, ALIASES, with)
#define MULLION_SHMEM_ATOMS(X, ALIASES, with) MULLION_SHMEM_WORDS(X, ALIASES, with) MULLION_SHMEM_FLOATS(X, ALIASES, with)
#define MULLION_SHMEM_INTEGERS(X, ALIASES, with) MULLION_SHMEM_BYTES(X, ALIASES, with) MULLION_SHMEM_FLAGS(X, ALIASES, with)
#define MULLION_SHMEM_REALS(X, ALIASES, with)                                           \
  MULLION_SHMEM_INTEGERS(X, ALIASES, with) MULLION_SHMEM_FLOATS(X, ALIASES, with) X(with, long double, _longdouble)
#define MULLION_SHMEM_NUMBERS(X, ALIASES, with)                                         \
  MULLION_SHMEM_REALS(X, ALIASES, with)                                                 \
  X(with, mullion_shmem_complexf, _complexf) X(with, mullion_shmem_complexd, _complexd)

// The widths in the names of the untyped transfers, and of the collectives on active sets.
#define MULLION_SHMEM_WIDTHS(X, with) X(with, 8) X(with, 16) X(with, 32) X(with, 64) X(with, 128)
#define MULLION_SHMEM_SET_WIDTHS(X, with) X(with, 32) X(with, 64)

// Each family of typed functions with its types. The header passes the rows of shmem_functions.h as `prefix`, and the
// library their definitions.
#define MULLION_SHMEM_FAMILIES(prefix, ALIASES, with)          \
  MULLION_SHMEM_REALS(prefix##TRANSFERS, ALIASES, with)        \
  MULLION_SHMEM_ATOMS(prefix##SWAPS, ALIASES, with)            \
  MULLION_SHMEM_WORDS(prefix##ARITHMETIC, ALIASES, with)       \
  MULLION_SHMEM_FLAGS(prefix##WAITS, ALIASES, with)            \
  MULLION_SHMEM_REALS(prefix##COLLECTIVES, ALIASES, with)      \
  MULLION_SHMEM_INTEGERS(prefix##BITWISE_REDUCTIONS, ALIASES, with) \
  MULLION_SHMEM_REALS(prefix##EXTREMA, ALIASES, with)          \
  MULLION_SHMEM_NUMBERS(prefix##SUMS, ALIASES, with)
// clang-format on

#endif
