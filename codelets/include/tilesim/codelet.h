// Everything that a codelet can use. tilesim includes this before each codelet file, so the
// Poplar header names need only exist.
#pragma once

#include <string.h>

#include <cassert>
#include <cmath>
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

#include "lanes.h"

#include "fields.h"
#include "math.h"

#include "entry.h"

#ifdef __IPU__
#include "builtins.h"
#endif

#ifdef __clang__
// tilesim looks for these lines. If a blank one appears between them, this clang repeats the line
// breaks of a raw string after it, which would shift the line numbers of findings.
static_assert(sizeof R"(
)");
extern int tilesim_built_by_clang;
#else
// Clang never evaluates the condition, and results must not depend on the compiler.
#define __builtin_assume(...) ((void)sizeof(bool(__VA_ARGS__)))
#endif

#define DEF_STACK_USAGE(...)
#define DEF_FUNC_CALL_PTRS(...)
