// Everything that a codelet can use. tilesim includes this before each codelet file, so most of the
// SDK's headers need only exist.
#pragma once

#include "host.h"

#include "float_flags.h"

#ifdef __IPU__
#define __IPU_ARCH_VERSION__ TILESIM_ARCH
#if TILESIM_ARCH == 1
#define __IPU_REPEAT_COUNT_SIZE__ 12
#else
#define __IPU_REPEAT_COUNT_SIZE__ 16
#endif
#endif

#ifdef __cplusplus

#include <string.h>

#include "libm.h"

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

#include "quiet.h"
#include "runtime.h"

#include "half.h"
#include "quarter.h"

#include "lanes.h"
#include "operators.h"
#include "repairs.h"

#include "fields.h"
#include "math.h"
#include "operands.h"
#include "printf.h"

#include "entry.h"

#ifdef __IPU__
#include "builtins.h"
#include "registers.h"
#endif

#ifdef __clang__
// If a blank line appears between these two, this clang repeats the line breaks of a raw string
// after it, which would shift the line numbers of findings.
static_assert(sizeof R"(
)");
extern int tilesim_after_raw_string;
#endif

#ifdef TILESIM_C_AS_CPP
#define restrict __restrict
#define _Bool bool
#define _Static_assert static_assert
#define _Alignas alignas
#define _Alignof alignof
#endif

#else

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// What a barrier and other assembly are replaced by; see runtime.h.
void tilesim_yield(void);
_Noreturn void tilesim_refuse(const unsigned *site);

#endif

#include "widths.h"

#ifndef TILESIM_FEWER_NAMES
#include "constants.h"
// On the chip these place a vertex's state; here they have nothing to do.
#define WORKER_ALIGN
#define SUPERVISOR_ALIGN
#endif

#ifndef __clang__
// Clang never evaluates the condition, and results must not depend on the compiler.
#define __builtin_assume(...) ((void)sizeof(!(__VA_ARGS__)))
#endif

#define DEF_STACK_USAGE(...)
#define DEF_FUNC_CALL_PTRS(...)
