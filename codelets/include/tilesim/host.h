// What tilesim needs of the host's compiler. It comes first in every build, the runner's too.
#pragma once

// The checked forms of `memcpy` would go past the checker, and that of `longjmp` refuses to change
// stacks. A distribution may define this after all of tilesim's flags.
#undef _FORTIFY_SOURCE

#if defined(__clang__) ? __clang_major__ < 14 : __GNUC__ < 11
#error this compiler is too old: tilesim needs g++ 11 or clang++ 14, or a later one
#endif

// tilesim reads the name of this variable in the preprocessed file.
#define TILESIM_PASTE(a, b) a##b
#define TILESIM_JOIN(a, b) TILESIM_PASTE(a, b)
#ifdef __clang__
extern int TILESIM_JOIN(tilesim_compiler_clang_, __clang_major__);
#else
extern int TILESIM_JOIN(tilesim_compiler_gcc_, __GNUC__);
#endif
