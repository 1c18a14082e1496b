// Integer and bitwise instructions. Integers wrap.
#pragma once

#include "unit.h"

namespace tilesim::isa {

inline Word setzi(Unit &, Word value) { return value; }

inline Word add(Unit &, Word a, Word b) { return a + b; }
inline Word sub(Unit &, Word a, Word b) { return a - b; }
inline Word mul(Unit &, Word a, Word b) { return a * b; }
inline Word abs(Unit &, Word a) { return int32_t(a) < 0 ? -a : a; }
inline Word min(Unit &, Word a, Word b) { return int32_t(b) < int32_t(a) ? b : a; }
inline Word max(Unit &, Word a, Word b) { return int32_t(b) > int32_t(a) ? b : a; }

inline Word cmpeq(Unit &, Word a, Word b) { return a == b; }
inline Word cmpne(Unit &, Word a, Word b) { return a != b; }
inline Word cmpult(Unit &, Word a, Word b) { return a < b; }
inline Word cmpslt(Unit &, Word a, Word b) { return int32_t(a) < int32_t(b); }

// Grade: a guess, for counts past 31.
inline Word shl(Unit &, Word a, Word count) { return a << count % 32; }
inline Word shr(Unit &, Word a, Word count) { return a >> count % 32; }
inline Word shrs(Unit &, Word a, Word count) { return int32_t(a) >> count % 32; }

inline Word and_(Unit &, Word a, Word b) { return a & b; }
inline Word andc(Unit &, Word a, Word b) { return a & ~b; }
inline Word or_(Unit &, Word a, Word b) { return a | b; }
inline Word xor_(Unit &, Word a, Word b) { return a ^ b; }
inline Word xnor(Unit &, Word a, Word b) { return ~(a ^ b); }
inline Word not_(Unit &, Word a) { return ~a; }
inline Pair and64(Unit &, Pair a, Pair b) { return a & b; }
inline Pair andc64(Unit &, Pair a, Pair b) { return a & ~b; }
inline Pair or64(Unit &, Pair a, Pair b) { return a | b; }
inline Pair not64(Unit &, Pair a) { return ~a; }

inline Word popc(Unit &, Word a) { return __builtin_popcount(a); }
inline Word clz(Unit &, Word a) { return a ? __builtin_clz(a) : 32; }
// Counts the bits after the sign that equal it.
inline Word cms(Unit &, Word a) { return __builtin_clrsb(int32_t(a)); }

// Mirrors each byte.
inline Word bitrev8(Unit &, Word a) {
  Word mirrored = 0;
  for (unsigned bit = 0; bit < 8; ++bit) mirrored |= (a >> bit & 0x01010101) << (7 - bit);
  return mirrored;
}

}  // namespace tilesim::isa
