// Spares a checked codelet most calls of the runner's hooks: a call costs more than all else that
// the checker does for an access.
//
// An assembler macro stands in for the call instruction. Before the hook for a plain load or store
// it tests whether the address, in %rdi, is in the quiet part of a `Window` of the runner's. It
// uses only registers that the call would have clobbered. Without it, the results are the same.
#pragma once

#if defined(TILESIM_CHECK) && defined(__x86_64__)

// The two spellings are one instruction. The macro takes the one that the compiler writes.
#ifdef __clang__
#define TILESIM_WRITTEN "callq"
#define TILESIM_REAL "call"
#else
#define TILESIM_WRITTEN "call"
#define TILESIM_REAL "callq"
#endif

#define TILESIM_HOOK(name, table, shift)            \
  ".ifc \"\\target\",\"__tsan_" #name               \
  "@PLT\"\n"                                        \
  "  movq tilesim_windows@GOTPCREL(%rip), %rsi\n"   \
  "  addq $((" #table                               \
  " * 256 + (.Ltilesim_sites & 255)) * 64), %rsi\n" \
  "  .set .Ltilesim_sites, .Ltilesim_sites + 1\n"   \
  "  movq %rdi, %rax\n"                             \
  "  subq (%rsi), %rax\n"                           \
  "  rorq $" #shift                                 \
  ", %rax\n"                                        \
  "  cmpq 8(%rsi), %rax\n"                          \
  "  jb .Ltilesim_quiet\\@\n"                       \
  "  " TILESIM_REAL " *tilesim_" #name              \
  "@GOTPCREL(%rip)\n"                               \
  ".Ltilesim_quiet\\@:\n"                           \
  "  .exitm\n"                                      \
  ".endif\n"

// clang-format off
asm(".set .Ltilesim_sites, 0\n"
    ".macro " TILESIM_WRITTEN " target:vararg\n"
    TILESIM_HOOK(read1, 0, 0) TILESIM_HOOK(write1, 5, 0)
    TILESIM_HOOK(read2, 1, 1) TILESIM_HOOK(write2, 6, 1)
    TILESIM_HOOK(read4, 2, 2) TILESIM_HOOK(write4, 7, 2)
    TILESIM_HOOK(read8, 3, 3) TILESIM_HOOK(write8, 8, 3)
    TILESIM_REAL " \\target\n"
    ".endm\n");
// clang-format on

#undef TILESIM_WRITTEN
#undef TILESIM_REAL
#undef TILESIM_HOOK

#endif
