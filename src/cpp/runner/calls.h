// The calls that a running codelet can make, most of them declared in tilesim/runtime.h.
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "workers.h"

static u64 rotl(u64 x, int by) { return x << by | x >> (64 - by); }

static u64 step(u64 &s0, u64 &s1) {
  const u64 both = s0 & s1, either = s0 ^ s1;
  s0 = rotl(s0, 55) ^ either ^ either << 14;
  s1 = rotl(either, 36);
  return either ^ (rotl(both, 1) | rotl(both, 2));
}

// Flushes f32 subnormals, as the chip does, and arms the traps that the mode asks for.
static void set_float_mode() {
  fesetenv(FE_DFL_ENV);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(u64(1) << 24));
#endif
  const u64 mode = request.mode;
  feenableexcept((mode & Mode::Inv ? FE_INVALID : 0) | (mode & Mode::Div0 ? FE_DIVBYZERO : 0) |
                 (mode & Mode::Oflo ? FE_OVERFLOW : 0));
}

extern "C" {

tilesim::detail::Draw tilesim_draw() {
  u64 s0 = generators[worker][0], s1 = generators[worker][1];
  const tilesim::detail::Draw draw{step(s0, s1), step(s0, s1)};
  generators[worker][0] = s0;
  generators[worker][1] = s1;
  return draw;
}

uint16_t tilesim_round(double exact, int random) {
  using namespace tilesim::detail;
  if (__builtin_isfinite(exact)) {
    const u32 magnitude = half_magnitude(exact, random);
    if (magnitude > half_largest && request.mode & Mode::Oflo) trap(Trap::Overflow);
    if (magnitude <= half_largest || !(request.mode & Mode::Nanoo))
      return half_with_sign(magnitude, exact);
  }
  if (request.mode & Mode::Inv) trap(Trap::Invalid);
  return half_nan;
}

bool tilesim_stochastic() { return request.mode & Mode::Esr; }
tilesim::detail::Accumulators *tilesim_accumulators() { return &accumulators[worker]; }
unsigned tilesim_tile() { return job ? job->tile : 0; }
unsigned tilesim_worker() { return worker; }
bool tilesim_is_worker() { return !job || job->kind != tilesim::detail::supervisor; }
uint64_t tilesim_cycles() { return resident->cycles += workers; }

void tilesim_refuse(const unsigned *site) {
  Record record = record_of(Event::Refused);
  record.detail = *site;
  record.other_code = code_address(u64(site));
  stop(record);
}

void __assert_fail(const char *condition, const char *, unsigned, const char *) noexcept {
  char message[1024];
  snprintf(message, sizeof message, "the assertion `%s` failed", condition);
  stop(record_of(Event::Failed), message);
}

void __ubsan_handle_missing_return(void *) {
  stop(record_of(Event::Failed), "a function that must return a value reached its end");
}

}  // extern "C"
