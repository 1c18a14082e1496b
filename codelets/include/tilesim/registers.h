// The builtins that reach the chip's own registers. Each is one instruction of assembly.
#pragma once

namespace tilesim::builtin {

template <class R, class... Operand> TILESIM_INLINE R result_of(const char *text, Operand... from) {
  R result;
  run_asm(text, asm_output({nullptr, false}, result), from...);
  return result;
}

TILESIM_INLINE unsigned get(unsigned char index) {
  return result_of<unsigned>("get %0, %1", asm_constant({}, index));
}
TILESIM_INLINE void put(unsigned x, unsigned char index) {
  run_asm("put %0, %1", asm_constant({}, index), asm_input({}, x));
}

TILESIM_INLINE float ugetf(unsigned char index) {
  return result_of<float>("uget %0, %1", asm_constant({}, index));
}
TILESIM_INLINE void uputf(float x, unsigned char index) {
  run_asm("uput %0, %1", asm_constant({}, index), asm_input({}, x));
}
TILESIM_INLINE unsigned uget(unsigned char index) {
  return __builtin_bit_cast(unsigned, ugetf(index));
}
TILESIM_INLINE void uput(unsigned x, unsigned char index) {
  uputf(__builtin_bit_cast(float, x), index);
}

TILESIM_INLINE void *get_vertex_base() { return result_of<void *>("mov %0, $mvertex_base"); }

TILESIM_INLINE uint2 tapack(const void *a, const void *b, const void *c) {
  return result_of<uint2>("tapack %0, %1, %2, %3", asm_input({}, a), asm_input({}, b),
                          asm_input({}, c));
}

TILESIM_INLINE void ld64putcs(unsigned char index) {
  run_asm("ld64putcs %0", asm_constant({}, index));
}
TILESIM_INLINE void ld128putcs(unsigned char index) {
  run_asm("ld128putcs %0", asm_constant({}, index));
}

}  // namespace tilesim::builtin
