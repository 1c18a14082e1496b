// What a codelet asks of the process that runs it. The state behind these calls lives in the
// runner, so it is neither a tile's global data nor seen by the checker.
#pragma once

#include <stdint.h>

#define TILESIM_INLINE __attribute__((always_inline)) inline
// A debugger can call only what exists out of line.
#ifdef TILESIM_DEBUG
#define TILESIM_PRINTABLE __attribute__((used)) TILESIM_INLINE
#else
#define TILESIM_PRINTABLE TILESIM_INLINE
#endif
// The compiler names the user's line in a deprecation warning, and tilesim passes it on.
#define TILESIM_WARN(text) __attribute__((deprecated("tilesim: " text)))

namespace tilesim::isa {
struct Unit;
}

namespace tilesim::detail {

constexpr unsigned workers = 6;

enum Kind : unsigned { no_vertex, one_worker, all_workers, supervisor };

// Runs one worker of a vertex object; false reports failure.
using Compute = bool (*)(void *object, unsigned worker);

// The two generator outputs of one draw.
struct Draw {
  uint64_t r0, r1;
};

// Where an operand of an `asm` statement goes: a register or pair of either file, or the text.
enum class AsmKind : uint8_t { main, main_pair, aux, aux_pair, pointer, constant };

struct AsmOperand {
  uint64_t value;    // Bits, a host pointer, or a sign-extended constant. Outputs are written here.
  const char *name;  // Or null.
  AsmKind kind;
  bool is_input, is_output;
  int8_t pinned;  // The index of its register, from `register T x asm("$m2")`, or -1.
  int8_t tied;    // For a matching constraint such as "0", that output's position; else -1.
};

constexpr int nearest = -1;
constexpr uint16_t half_sign = 0x8000, half_largest = 0x7bff, half_nan = 0x7e00;

constexpr double pow2(int exponent) {
  return __builtin_bit_cast(double, uint64_t(exponent + 1023) << 52);
}

TILESIM_INLINE constexpr float widen(uint16_t bits) {
#if defined(__F16C__) || defined(__aarch64__)
  if (!__builtin_is_constant_evaluated()) {
#if defined(__clang__) || defined(__aarch64__)
    return __builtin_bit_cast(__fp16, bits);
#else
    typedef short Shorts __attribute__((vector_size(16)));
    return __builtin_ia32_vcvtph2ps(Shorts{short(bits)})[0];
#endif
  }
#endif
  const uint32_t magnitude = bits & 0x7fff;
  uint32_t wide = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
  if (magnitude < 0x400) wide = __builtin_bit_cast(uint32_t, float(magnitude) * 0x1p-24f);
  if (magnitude > 0x7c00)
    wide |= 0x400000;  // A NaN comes out quiet, as from the host's instruction.
  return __builtin_bit_cast(float, wide | uint32_t(bits & half_sign) << 16);
}

// The f16 bits of finite |x|, above `half_largest` on overflow. `random` is `nearest`, or bits to
// add just below the last place kept.
constexpr uint32_t half_magnitude(double x, int random) {
  const double size = x < 0 ? -x : x;
  int exponent = int(__builtin_bit_cast(uint64_t, size) >> 52 & 0x7ff) - 1023;
  if (exponent < -14) exponent = -14;
  const double places = size * pow2(10 - exponent);
  const uint32_t significand = random == nearest
                                   ? uint32_t(__builtin_bit_cast(uint64_t, places + pow2(52)))
                                   : (uint32_t(places * 8192) + (random & 0x1fff)) >> 13;
  return (uint32_t(exponent + 14) << 10) + significand;
}

constexpr uint16_t half_with_sign(uint32_t magnitude, double x) {
  const uint16_t sign = __builtin_bit_cast(uint64_t, x) >> 48 & half_sign;
  return sign | (magnitude > half_largest ? half_largest : magnitude);
}

}  // namespace tilesim::detail

extern "C" {
void tilesim_register(unsigned index, tilesim::detail::Compute compute);
tilesim::detail::Draw tilesim_draw();
bool tilesim_stochastic_now();
// The same, for a file that never changes the mode, where a loop need ask only once.
__attribute__((const)) bool tilesim_stochastic();
// Rounds to f16 under the worker's mode.
uint16_t tilesim_round(double exact, int random);
// The running worker's. A call of a function never moves from one worker to another.
__attribute__((const)) tilesim::isa::Unit *tilesim_unit();
// Runs an `asm` statement. Its outputs come first, and then its inputs.
void tilesim_asm(const char *text, tilesim::detail::AsmOperand *operands, unsigned count);
// Passes a statement that only defines macros, for the worker's later statements.
void tilesim_asm_macros(const char *text);
// Stops at a floating-point exception: 0 is `inv`, 1 `div0` and 2 `oflo`.
[[noreturn]] void tilesim_trap(unsigned bit);
// Stops at an instruction whose flags or mode cannot run here.
[[noreturn]] void tilesim_refuse_instruction(const char *why);
unsigned tilesim_tile();
unsigned tilesim_worker();
bool tilesim_is_worker();
uint64_t tilesim_cycles();
// Shows the checker a read of one byte.
void tilesim_watch(const void *address);
// Lets the tile's other workers run.
void tilesim_yield();
// Stops at something that cannot run here. `site` holds its number in the file.
[[noreturn]] void tilesim_refuse(const unsigned *site);
}
