// Permutations. The lanes of the first source are numbered first, and then those of the second.
#pragma once

#include "unit.h"

namespace tilesim::isa {

template <unsigned... Position, class Bits> TILESIM_INLINE Bits permute(Bits a, Bits b) {
  constexpr unsigned count = sizeof...(Position), width = 8 * sizeof(Bits) / count;
  Bits result = 0;
  unsigned to = 0;
  ((result |= Bits(lane<width>(Position < count ? a : b, Position % count)) << width * to++), ...);
  return result;
}

inline Pair sort4x32lo(Unit &, Pair a, Pair b) { return permute<0, 2>(a, b); }
inline Pair sort4x32hi(Unit &, Pair a, Pair b) { return permute<1, 3>(a, b); }
inline Pair roll32(Unit &, Pair a, Pair b) { return permute<1, 2>(a, b); }

inline Word sort4x16lo(Unit &, Word a, Word b) { return permute<0, 2>(a, b); }
inline Word sort4x16hi(Unit &, Word a, Word b) { return permute<1, 3>(a, b); }
inline Word roll16(Unit &, Word a, Word b) { return permute<1, 2>(a, b); }

inline Word sort8x8lo(Unit &, Word a, Word b) { return permute<0, 2, 4, 6>(a, b); }
inline Word sort8x8hi(Unit &, Word a, Word b) { return permute<1, 3, 5, 7>(a, b); }
inline Word shuf8x8lo(Unit &, Word a, Word b) { return permute<0, 4, 1, 5>(a, b); }
inline Word shuf8x8hi(Unit &, Word a, Word b) { return permute<2, 6, 3, 7>(a, b); }
inline Word roll8r(Unit &, Word a, Word b) { return permute<1, 2, 3, 4>(a, b); }
inline Word roll8l(Unit &, Word a, Word b) { return permute<3, 4, 5, 6>(a, b); }

// Grade: guesses. No public code uses these.
inline Word sort8(Unit &, Word a) { return permute<0, 2, 1, 3>(a, a); }
inline Word swap8(Unit &, Word a) { return permute<1, 0, 3, 2>(a, a); }

}  // namespace tilesim::isa
