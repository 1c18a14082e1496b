// Stops C++ at the exceptions that are a trap on x86. Arm goes on from them, so there it takes a
// test.
#pragma once

#include <tilesim/isa/unit.h>

#include "report.h"

// The floating-point exceptions that stop the running worker, as `FE_` bits.
extern "C" {
int tilesim_traps;
}

#ifdef __aarch64__

[[noreturn]] static void trap_at_flags(int flags, u64 exact = 0) {
  trap(flags & FE_INVALID     ? Trap::Invalid
       : flags & FE_DIVBYZERO ? Trap::DivisionByZero
                              : Trap::Overflow,
       exact);
}

// For code that was built without the tests of tilesim/float_flags.h, and turns a switch on itself.
static void test_float_flags() {
  if (!tilesim_traps) return;
  if (const int flags = fetestexcept(tilesim_traps)) trap_at_flags(flags);
}

// One of those tests ends in `brk 0xf7`, with the flags in x15.
static void on_breakpoint(const mcontext_t &registers) {
  constexpr u32 failed_test = 0xd4200000 | 0xf7 << 5;
  if (*(const u32 *)registers.pc == failed_test) trap_at_flags(registers.regs[15], registers.pc);
}

extern "C" {

void __ubsan_handle_divrem_overflow() {
  Record record = record_of(Event::Signalled);
  record.detail = SIGFPE;
  stop(record);
}

// Some compilers report the other overflows too, although they have been told that integers wrap.
void __ubsan_handle_add_overflow() {}
void __ubsan_handle_sub_overflow() {}
void __ubsan_handle_mul_overflow() {}
void __ubsan_handle_negate_overflow() {}

}  // extern "C"

static void enable_traps() {}

#else

static void test_float_flags() {}
static void on_breakpoint(const mcontext_t &) {}
static void enable_traps() { feenableexcept(tilesim_traps); }

#endif

// Has the host stop C++ at the exceptions that an FP_CTL names.
static void arm_traps(u32 control) {
  using namespace tilesim::isa;
  const int wanted = (control & 1 << invalid ? FE_INVALID : 0) |
                     (control & 1 << division_by_zero ? FE_DIVBYZERO : 0) |
                     (control & 1 << overflow ? FE_OVERFLOW : 0);
  if (wanted == tilesim_traps) return;
  test_float_flags();
  fedisableexcept(FE_ALL_EXCEPT);
  feclearexcept(FE_ALL_EXCEPT);
  tilesim_traps = wanted;
  enable_traps();
}
