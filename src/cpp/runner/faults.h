// Turns a codelet's faults, and tilesim's signal that time is up, into records.
#pragma once

#include <sys/resource.h>
#include <ucontext.h>

#include "memory.h"
#include "traps.h"

static u64 instruction(void *context) {
#if defined(__x86_64__)
  return ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return ((ucontext_t *)context)->uc_mcontext.pc;
#else
  return 0;
#endif
}

static void on_fault(int number, siginfo_t *info, void *context) {
  if (number == SIGALRM && (interrupt_waits = sending)) return;
  const u64 at = instruction(context), address = u64(info->si_addr);
  if (number == SIGFPE && info->si_code != FPE_INTDIV && info->si_code != FPE_INTOVF) {
    trap(info->si_code == FPE_FLTDIV   ? Trap::DivisionByZero
         : info->si_code == FPE_FLTOVF ? Trap::Overflow
                                       : Trap::Invalid,
         at);
  }
  if (number == SIGTRAP) on_breakpoint(((ucontext_t *)context)->uc_mcontext);
  const bool below_stack =
      number == SIGSEGV && stack_of(worker) - address <= stack_stride - stack_size;
  Record record = record_of(number == SIGALRM ? Event::Interrupted
                            : below_stack     ? Event::StackOverflow
                                              : Event::Signalled);
  record.detail = number;
  record.address = address;
  stop(record, "", at);
}

static void catch_faults() {
  const stack_t spare{(void *)reserve(1 << 18), 0, 1 << 18};
  sigaltstack(&spare, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM};
  for (const int number : faults) sigaction(number, &action, nullptr);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  atexit([] { stop(record_of(Event::Failed), "the codelet called `exit`"); });
  // The first unwinding loads a library, which a signal handler must not do.
  void *frame;
  backtrace(&frame, 1);
}
