// AMP, which multiplies a vector by the tile's weights, and SLIC, which slides a short filter.
//
// In a name, `si` and `hi` say that partial sums come in as f32 or f16, and `so` and `ho` how they
// go out. The forms with `v2amp`, `v4amp` and `v4slic` also run the second set of accumulators.
// Sums are rounded as in accumulators.h.
#pragma once

#include "accumulators.h"

namespace tilesim::isa {

// A set has four words of weights for each of its eight even accumulators.
TILESIM_INLINE Pair weights_of(const Unit &unit, unsigned set, unsigned index, unsigned word) {
  return unit.weights[4 * (8 * set + index) + word];
}

// Four f16 products, summed exactly and rounded once.
inline float dot4(Pair x, Pair y) {
  // The sum can need 83 bits. The parts above and below 2^-8 each fit an f64.
  double high = 0, low = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const double product = f16_operand(x, i) * f16_operand(y, i);
    const double coarse = product + 0x1.8p44 - 0x1.8p44;
    high += coarse;
    low += product - coarse;
  }
  // An inexact sum is moved to its odd neighbour, which no f32 tie can be.
  const double sum = high + low, error = low - (sum - high);
  uint64_t bits = __builtin_bit_cast(uint64_t, sum);
  if (__builtin_islessgreater(error, 0.0)) bits = (bits - ((error < 0) != (sum < 0))) | 1;
  return float(__builtin_bit_cast(double, bits));
}

// The flags of an AMP instruction, as tilesim's headers number them.
struct Amp {
  unsigned length;  // Each engine has two accumulators of a row.
  unsigned phase;

  Amp(Word flags, unsigned phases) : length(2 * (flags / 8 + 1)), phase(flags % 8) {
    if (length > 8 || phase >= phases)
      tilesim_refuse_instruction("an AMP instruction with flags that no `TAMP_` name has");
  }

  // Finished sums go to the odd row, to be shifted out, and the partials from there come to work.
  void begin(Unit &unit, unsigned set) const {
    if (phase != 0) return;
    for (unsigned i = 0; i < length; ++i) {
      const Word finished = evens(unit, set)[i];
      evens(unit, set)[i] = odds(unit, set)[i];
      odds(unit, set)[i] = finished;
    }
  }
};

inline Pair f16_amp(Unit &unit, unsigned set, Pair x, Pair partials, Word flags) {
  const Amp amp(flags, 4);
  amp.begin(unit, set);
  const Row row = evens(unit, set);
  for (unsigned i = 0; i < amp.length; ++i)
    row[i] = F32::sum(unit, row.value(i), dot4(x, weights_of(unit, set, i, amp.phase)));
  return odds(unit, set).shift(partials, amp.length);
}

// The first set shifts in even phases and the second in odd ones. Else the result is 0.
inline Pair f32_amp(Unit &unit, unsigned set, Word x, Pair partials, Word flags) {
  const Amp amp(flags, 8);
  amp.begin(unit, set);
  for (unsigned i = 0; i < amp.length; ++i) {
    const float weight = value<F32>(weights_of(unit, set, i, amp.phase / 2), amp.phase % 2);
    add_product(unit, evens(unit, set)[i], F32::value(x), weight);
  }
  return amp.phase % 2 == set ? odds(unit, set).shift(partials, amp.length) : 0;
}

// Bit 2 of `flags` makes the filter four long instead of three, and the low bits choose its
// weights.
inline Pair f16_slic(Unit &unit, unsigned set, Pair x, Pair partials, Word flags) {
  if (flags > 7)
    tilesim_refuse_instruction("a SLIC instruction with flags that no `TSLIC_` name has");
  const unsigned length = flags & 4 ? 8 : 6;
  const Row row = evens(unit, set);
  const Pair out = row.shift(partials, length);
  for (unsigned i = 0; i < length; ++i)
    row[i] = F32::sum(unit, row.value(i), dot4(x, weights_of(unit, set, i, flags % 4)));
  return out;
}

inline Pair f32sisoamp(Unit &unit, Word x, Pair partials, Word flags) {
  return f32_amp(unit, 0, x, partials, flags);
}
inline Pair f32sisov2amp(Unit &unit, Word x, Pair partials, Word flags) {
  const Pair first = f32_amp(unit, 0, x, partials, flags);
  return first | f32_amp(unit, 1, x, partials, flags);
}

TILESIM_INLINE Pair widened_partials(Word partials) {
  return pack<32, 2>([&](unsigned i) { return F32::bits(f16_operand(partials, i)); });
}

#define TILESIM_FORMS(name)                                                              \
  inline Pair f16v4siso##name(Unit &unit, Pair x, Pair partials, Word flags) {           \
    return f16_##name(unit, 0, x, partials, flags);                                      \
  }                                                                                      \
  inline Word f16v4siho##name(Unit &unit, Pair x, Pair partials, Word flags) {           \
    return f32v2tof16(unit, f16_##name(unit, 0, x, partials, flags));                    \
  }                                                                                      \
  inline Word f16v4hiho##name(Unit &unit, Pair x, Word partials, Word flags) {           \
    return f16v4siho##name(unit, x, widened_partials(partials), flags);                  \
  }                                                                                      \
  inline Pair f16v4hihov4##name(Unit &unit, Pair x, Pair partials, Word flags) {         \
    const auto run = [&](unsigned set) {                                                 \
      return f16_##name(unit, set, x, widened_partials(lane<32>(partials, set)), flags); \
    };                                                                                   \
    return f32v4tof16(unit, {run(0), run(1)});                                           \
  }
TILESIM_FORMS(amp)
TILESIM_FORMS(slic)
#undef TILESIM_FORMS

}  // namespace tilesim::isa
