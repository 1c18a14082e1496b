// Every instruction that neither touches memory nor changes the flow of control.
#pragma once

#include "accumulators.h"
#include "arithmetic.h"
#include "convert.h"
#include "convolve.h"
#include "functions.h"
#include "integer.h"
#include "permute.h"
#include "random.h"

// `X(mnemonic, function, turns)` for each. The turns are read off poplibs' estimates. Grade:
// inferred.
// clang-format off
#define TILESIM_INSTRUCTIONS(X)                                                                   \
  X("setzi", setzi, 1) X("add", add, 1) X("sub", sub, 1) X("mul", mul, 1) X("abs", abs, 1)        \
  X("min", min, 1) X("max", max, 1) X("shl", shl, 1) X("shr", shr, 1) X("shrs", shrs, 1)          \
  X("cmpeq", cmpeq, 1) X("cmpne", cmpne, 1) X("cmpult", cmpult, 1) X("cmpslt", cmpslt, 1)         \
  X("and", and_, 1) X("andc", andc, 1) X("or", or_, 1) X("xor", xor_, 1) X("xnor", xnor, 1)       \
  X("not", not_, 1) X("and64", and64, 1) X("andc64", andc64, 1) X("or64", or64, 1)                \
  X("not64", not64, 1) X("popc", popc, 1) X("clz", clz, 1) X("cms", cms, 1)                       \
  X("bitrev8", bitrev8, 1)                                                                        \
                                                                                                  \
  X("sort4x32lo", sort4x32lo, 1) X("sort4x32hi", sort4x32hi, 1) X("roll32", roll32, 1)            \
  X("sort4x16lo", sort4x16lo, 1) X("sort4x16hi", sort4x16hi, 1) X("roll16", roll16, 1)            \
  X("sort8x8lo", sort8x8lo, 1) X("sort8x8hi", sort8x8hi, 1) X("shuf8x8lo", shuf8x8lo, 1)          \
  X("shuf8x8hi", shuf8x8hi, 1) X("roll8r", roll8r, 1) X("roll8l", roll8l, 1)                      \
  X("sort8", sort8, 1) X("swap8", swap8, 1)                                                       \
                                                                                                  \
  TILESIM_IN_SHAPES(X, add) TILESIM_IN_SHAPES(X, sub) TILESIM_IN_SHAPES(X, mul)                   \
  TILESIM_IN_SHAPES(X, absadd) TILESIM_IN_SHAPES(X, min) TILESIM_IN_SHAPES(X, max)                \
  TILESIM_IN_SHAPES(X, absmax) TILESIM_IN_SHAPES(X, clamp) TILESIM_IN_SHAPES(X, class)            \
  TILESIM_IN_SHAPES(X, cmpeq) TILESIM_IN_SHAPES(X, cmpne) TILESIM_IN_SHAPES(X, cmplt)             \
  TILESIM_IN_SHAPES(X, cmple) TILESIM_IN_SHAPES(X, cmpgt) TILESIM_IN_SHAPES(X, cmpge)             \
  X("f16v2maxc", f16v2maxc, 1) X("f16v4maxc", f16v4maxc, 1) X("f16v2sum", f16v2sum, 1)            \
  X("f16v4sum", f16v4sum, 1) X("f32div", f32div, 3)                                               \
                                                                                                  \
  X("f16tof32", f16tof32, 1) X("f16v2tof32", f16v2tof32, 1) X("f32tof16", f32tof16, 1)            \
  X("f32v2tof16", f32v2tof16, 1) X("f32v4tof16", f32v4tof16, 1) X("f32fromi32", f32fromi32, 1)    \
  X("f32fromui32", f32fromui32, 1) X("f32toi32", f32toi32, 1) X("f32toui32", f32toui32, 1)        \
  X("f32int", f32int, 1)                                                                          \
                                                                                                  \
  X("f32sqrt", f32sqrt, 5) X("f32oox", f32oox, 3) X("f32oorx", f32oorx, 4)                        \
  X("f32exp", f32exp, 3) X("f32exp2", f32exp2, 3) X("f32ln", f32ln, 6) X("f32log2", f32log2, 6)   \
  X("f32tanh", f32tanh, 5) X("f32sigm", f32sigm, 5) X("f16v2exp", f16v2exp, 2)                    \
  X("f16v2exp2", f16v2exp2, 2) X("f16v2ln", f16v2ln, 2) X("f16v2log2", f16v2log2, 2)              \
  X("f16v2tanh", f16v2tanh, 1) X("f16v2sigm", f16v2sigm, 2)                                       \
                                                                                                  \
  X("urand32", urand32, 1) X("urand64", urand64, 1) X("f32v2grand", f32v2grand, 1)                \
  X("f16v2grand", f16v2grand, 1) X("f32v2rmask", f32v2rmask, 1) X("f16v4rmask", f16v4rmask, 1)    \
  TILESIM_IN_SHAPES(X, sufromui)                                                                  \
                                                                                                  \
  X("f32v4acc", f32v4acc, 1) X("f16v4acc", f16v4acc, 1) X("f16v8acc", f16v8acc, 1)                \
  X("f32v4absacc", f32v4absacc, 1) X("f16v4absacc", f16v4absacc, 1)                               \
  X("f16v8absacc", f16v8absacc, 1) X("f32v4sqacc", f32v4sqacc, 1) X("f16v8sqacc", f16v8sqacc, 1)  \
  X("f32mac", f32mac, 1) X("f32v2mac", f32v2mac, 1) X("f32v2aop", f32v2aop, 1)                    \
  X("f16v2cmac", f16v2cmac, 1) X("f16v4cmac", f16v4cmac, 1) X("f32v2axpy", f32v2axpy, 1)          \
  X("f16v4gacc", f16v4gacc, 1) X("f16v4mix", f16v4mix, 1) X("f32v2gina", f32v2gina, 1)            \
  X("f16v2gina", f16v2gina, 1) X("f16v4stacc", f16v4stacc, 1) X("f16v4istacc", f16v4istacc, 1)    \
                                                                                                  \
  X("f32sisoamp", f32sisoamp, 1) X("f32sisov2amp", f32sisov2amp, 1)                               \
  X("f16v4sisoamp", f16v4sisoamp, 1) X("f16v4sihoamp", f16v4sihoamp, 1)                           \
  X("f16v4hihoamp", f16v4hihoamp, 1) X("f16v4hihov4amp", f16v4hihov4amp, 1)                       \
  X("f16v4sisoslic", f16v4sisoslic, 1) X("f16v4sihoslic", f16v4sihoslic, 1)                       \
  X("f16v4hihoslic", f16v4hihoslic, 1) X("f16v4hihov4slic", f16v4hihov4slic, 1)

#define TILESIM_IN_SHAPES(X, op)                                                                  \
  X("f32" #op, f32##op, 1) X("f32v2" #op, f32v2##op, 1)                                           \
  X("f16v2" #op, f16v2##op, 1) X("f16v4" #op, f16v4##op, 1)
// clang-format on
