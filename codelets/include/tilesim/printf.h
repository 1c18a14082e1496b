// Overloads of `printf` that pass each argument as the format expects it on the chip. A class such
// as `half` would print as garbage, and the C library reads 64 bits for `%ld` and `%zu`.
#pragma once

namespace tilesim::detail {

// Whether the format prints the argument at this position as a signed number.
inline bool prints_signed(const char *format, unsigned position) {
  for (bool is_open = false; *format; ++format) {
    if (*format == '%') {
      is_open = !is_open;
    } else if (is_open && __builtin_strchr("*diouxXcspnaAeEfFgG", *format)) {
      if (position-- == 0) return *format == 'd' || *format == 'i';
      is_open = *format == '*';
    }
  }
  return false;
}

template <class T> TILESIM_INLINE auto printable(T x, const char *format, unsigned position) {
  if constexpr (is_half<T>) return float(value(x));
  else if constexpr (std::is_integral_v<Value<T>> && sizeof(Value<T>) == 4)
    return prints_signed(format, position) ? long(int(value(x))) : long(unsigned(value(x)));
  else return value(x);
}

template <class Print, std::size_t... Position, class... A>
TILESIM_INLINE int print(Print to, const char *format, std::index_sequence<Position...>, A... x) {
  return to(format, printable(x, format, Position)...);
}

}  // namespace tilesim::detail

template <class... A, tilesim::detail::If<sizeof...(A) != 0> = 0>
TILESIM_INLINE int snprintf(char *text, std::size_t size, const char *format, A... arguments) {
  const auto to = [=](auto... x) { return __builtin_snprintf(text, size, x...); };
  return tilesim::detail::print(to, format, std::index_sequence_for<A...>(), arguments...);
}

template <class... A, tilesim::detail::If<sizeof...(A) != 0> = 0>
TILESIM_INLINE int sprintf(char *text, const char *format, A... arguments) {
  const auto to = [=](auto... x) { return __builtin_sprintf(text, x...); };
  return tilesim::detail::print(to, format, std::index_sequence_for<A...>(), arguments...);
}

template <class... A, tilesim::detail::If<sizeof...(A) != 0> = 0>
TILESIM_INLINE int printf(const char *format, A... arguments) {
  const auto to = [](auto... x) { return __builtin_printf(x...); };
  return tilesim::detail::print(to, format, std::index_sequence_for<A...>(), arguments...);
}

namespace std {
using ::printf, ::snprintf, ::sprintf;
}

#define __builtin_printf printf
