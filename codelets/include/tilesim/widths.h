// The chip's integer types and their limits. In the user's code alone, tilesim renames `size_t` and
// the others to these, and makes `long` and the suffix `L` 32 bits wide.
#pragma once

#ifndef TILESIM_HOST_LONG

#ifdef __cplusplus
#define TILESIM_CHIP_TYPE(name, type) \
  typedef type tilesim_chip_##name;   \
  namespace std {                     \
  using ::tilesim_chip_##name;        \
  }
#else
#define TILESIM_CHIP_TYPE(name, type) typedef type tilesim_chip_##name;
#endif
TILESIM_CHIP_TYPE(size_t, unsigned)
TILESIM_CHIP_TYPE(ssize_t, int)
TILESIM_CHIP_TYPE(ptrdiff_t, int)
TILESIM_CHIP_TYPE(int64_t, long long)
TILESIM_CHIP_TYPE(uint64_t, unsigned long long)
TILESIM_CHIP_TYPE(int_fast16_t, int)
TILESIM_CHIP_TYPE(uint_fast16_t, unsigned)
TILESIM_CHIP_TYPE(int_fast32_t, int)
TILESIM_CHIP_TYPE(uint_fast32_t, unsigned)
#undef TILESIM_CHIP_TYPE

// <limits.h> makes LONG_MAX, LONG_MIN and ULONG_MAX of this.
#undef __LONG_MAX__
#define __LONG_MAX__ 0x7fffffffL

#undef SIZE_MAX
#undef PTRDIFF_MAX
#undef PTRDIFF_MIN
#define SIZE_MAX UINT32_MAX
#define PTRDIFF_MAX INT32_MAX
#define PTRDIFF_MIN INT32_MIN

// The host writes a constant of 64 bits with one `L`.
#undef __INT64_C
#undef __UINT64_C
#undef INT64_C
#undef UINT64_C
#undef INTMAX_C
#undef UINTMAX_C
#define __INT64_C(digits) digits##LL
#define __UINT64_C(digits) digits##ULL
#define INT64_C(digits) digits##LL
#define UINT64_C(digits) digits##ULL
#define INTMAX_C(digits) digits##LL
#define UINTMAX_C(digits) digits##ULL

#endif

#ifdef __cplusplus
// The library still gives the host's types, as in `std::min(n, array.size())` or for the distance
// between pointers. On the chip the two arguments have one type to deduce.
namespace tilesim::detail {
template <class Host, class Chip> constexpr bool stands_for =
    std::is_same_v<Host, long>
        ? std::is_same_v<Chip, int> || std::is_same_v<Chip, long long>
        : std::is_same_v<Host, unsigned long> &&
              (std::is_same_v<Chip, unsigned> || std::is_same_v<Chip, unsigned long long>);
template <class A, class B> using OneType =
    typename std::enable_if_t<stands_for<A, B> || stands_for<B, A>, std::common_type<A, B>>::type;
}  // namespace tilesim::detail

namespace std {
template <class A, class B> constexpr tilesim::detail::OneType<A, B> min(A a, B b) {
  return b < a ? b : a;
}
template <class A, class B> constexpr tilesim::detail::OneType<A, B> max(A a, B b) {
  return a < b ? b : a;
}
}  // namespace std
#endif
