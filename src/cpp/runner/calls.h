// The calls that a running codelet can make, most of them declared in tilesim/runtime.h.
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "workers.h"

// As the chip does for f32.
static void flush_subnormals() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(u64(1) << 24));
#endif
}

// Undoes whatever a codelet has done to the host's arithmetic.
static void reset_float_mode() {
  arm_traps(0);
  fesetenv(FE_DFL_ENV);
  flush_subnormals();
}

extern "C" {

tilesim::isa::Unit *tilesim_unit() { return &units[worker]; }
tilesim::detail::Draw tilesim_draw() { return tilesim::isa::draw(units[worker]); }

uint16_t tilesim_round(double exact, int random) {
  return tilesim::isa::F16::round(units[worker], exact, random);
}

bool tilesim_stochastic_now() { return units[worker].control & tilesim::isa::stochastic_rounding; }
bool tilesim_stochastic() { return tilesim_stochastic_now(); }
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

static_assert(u64(Trap::Invalid) == tilesim::isa::invalid &&
              u64(Trap::DivisionByZero) == tilesim::isa::division_by_zero &&
              u64(Trap::Overflow) == tilesim::isa::overflow);
void tilesim_trap(unsigned bit) { trap(bit); }

void tilesim_refuse_instruction(const char *why) {
  Record record = record_of(Event::Refused);
  record.detail = NONE;
  stop(record, why);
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
