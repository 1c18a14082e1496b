// Every operator that involves a vector or a `half`.
#pragma once

namespace tilesim {
namespace detail {

// The type in which operands meet: the first vector; else the widest float; else `half`.
template <class A, class... Rest> struct Meet {
  using type = A;
};
template <class A, class B, class... Rest> struct Meet<A, B, Rest...> {
  template <class T> static constexpr unsigned rank = is_vector<T> ? 99
                                                      : is_half<T> || std::is_floating_point_v<T>
                                                          ? sizeof(T)
                                                          : 0;
  using type = typename Meet<std::conditional_t<(rank<B> > rank<A>), B, A>, Rest...>::type;
};
template <class... T> using Common = typename Meet<Value<T>...>::type;

// An operand as type `R`. A scalar is converted once, and then repeated.
template <class R, class A> TILESIM_INLINE constexpr R spread(A operand) {
  if constexpr (is_vector<R> && !is_vector<A>) {
    const Lane<R> x = Lane<R>(source(operand));
    R all{};
    for (unsigned i = 0; i < Shape<R>::lanes; ++i) all[i] = x;
    return all;
  } else {
    return R(source(operand));
  }
}

template <class T> TILESIM_INLINE constexpr Lane<T> lane(T x, unsigned i) {
  if constexpr (is_vector<T>) return x[i];
  else return x;
}

// `R` with `make(i)` in each lane. Results wider than a `half` lane are rounded as one instruction.
template <class R, class Make> TILESIM_INLINE constexpr R build(Make make) {
  R result{};
  Rounder round;
  for (unsigned i = 0; i < (is_vector<R> ? Shape<R>::lanes : 1); ++i) {
    Lane<R> x{};
    if constexpr (is_half<Lane<R>> && std::is_floating_point_v<decltype(make(i))>) {
      x = half(Bits{round(make(i), i)});
    } else {
      x = Lane<R>(make(i));
    }
    if constexpr (is_vector<R>) result[i] = x;
    else result = x;
  }
  return result;
}

#define TILESIM_LAMBDA __attribute__((always_inline))

template <class R, class Op, class... A> TILESIM_INLINE constexpr R each(Op op, A... operands) {
  return build<R>([=](unsigned i) TILESIM_LAMBDA { return op(lane(operands, i)...); });
}

// Applies `op` lane by lane to operands of any mix of types.
template <class Op, class... A> TILESIM_INLINE constexpr Common<A...> map(Op op, A... operands) {
  return each<Common<A...>>(op, spread<Common<A...>>(operands)...);
}

// Rounding to nearest through f32 gives the same f16 as rounding once. Stochastic rounding needs
// the exact result, which for a sum takes an f64; a quotient is an f32 on the chip too.
template <bool Divides, class Op, class A, class B>
TILESIM_INLINE constexpr Common<A, B> arithmetic(Op op, A a, B b) {
  if constexpr (is_half<Lane<Common<A, B>>>) {
    if (!Divides && stochastic()) {
      return map([=](half x, half y) TILESIM_LAMBDA { return op(double(x), double(y)); }, a, b);
    }
    return map([=](half x, half y) TILESIM_LAMBDA { return op(float(x), float(y)); }, a, b);
  } else {
    return map(op, a, b);
  }
}

template <class T> using Wide = std::conditional_t<is_half<T>, float, T>;
template <class V> using Mask = Lanes<Signed<sizeof(Lane<V>)>, Shape<V>::lanes>;

// An operand of a comparison in which scalars meet as `R`. An integer is first rounded to `half`.
// It is taken for a literal, so it takes no draw and does not saturate.
template <class R, class A> TILESIM_INLINE constexpr Wide<R> compared(A operand) {
  const Wide<R> x = Wide<R>(value(operand));
  if constexpr (is_half<R> && !is_half<A>) return x > -65520 && x < 65520 ? widen(narrow(x)) : x;
  else return x;
}

// A `bool` for scalars, and lanes of -1 or 0 for vectors.
template <class Test, class... A> TILESIM_INLINE constexpr auto test(Test holds, A... operands) {
  using R = Common<A...>;
  if constexpr (is_vector<R>) {
    using W = Wide<Lane<R>>;
    return each<Mask<R>>([=](auto... x) TILESIM_LAMBDA { return -int(bool(holds(W(x)...))); },
                         spread<R>(operands)...);
  } else {
    return bool(holds(compared<R>(operands)...));
  }
}

template <class R, class V> TILESIM_INLINE constexpr R convert(V vector) {
  static_assert(Shape<R>::lanes == Shape<V>::lanes, "the vectors must have as many lanes");
  using W = std::conditional_t<is_half<Lane<R>> && !is_half<Lane<V>>, float, Lane<V>>;
  return each<R>([](Lane<V> x) TILESIM_LAMBDA { return W(x); }, vector);
}

template <class V, class... I> TILESIM_INLINE constexpr auto shuffle(V a, V b, I... index) {
  constexpr int n = Shape<V>::lanes;
  return Lanes<Lane<V>, sizeof...(I)>{(int(index) < 0   ? a[0]
                                       : int(index) < n ? a[index]
                                                        : b[index - n])...};
}

}  // namespace detail

#define TILESIM_BINARY(op, apply)                                                     \
  template <class A, class B, detail::If<detail::is_ours<A, B>> = 0>                  \
  TILESIM_INLINE constexpr auto operator op(A a, B b) {                               \
    return detail::apply([](auto x, auto y) TILESIM_LAMBDA { return x op y; }, a, b); \
  }
#define TILESIM_ASSIGNING(op, apply)                                               \
  TILESIM_BINARY(op, apply)                                                        \
  template <class A, class B,                                                      \
            detail::If<detail::is_ours<A, B> &&                                    \
                       std::is_same_v<detail::Value<A>, std::remove_cv_t<A>>> = 0> \
  TILESIM_INLINE constexpr A &operator op## = (A & a, B b) {                       \
    a = detail::Value<A>(detail::Value<A>(a) op b);                                \
    return a;                                                                      \
  }
TILESIM_ASSIGNING(+, arithmetic<false>)
TILESIM_ASSIGNING(-, arithmetic<false>)
TILESIM_ASSIGNING(*, arithmetic<false>)
TILESIM_ASSIGNING(/, arithmetic<true>)
TILESIM_ASSIGNING(%, map)
TILESIM_ASSIGNING(&, map)
TILESIM_ASSIGNING(|, map)
TILESIM_ASSIGNING(^, map)
TILESIM_ASSIGNING(<<, map)
TILESIM_ASSIGNING(>>, map)
TILESIM_BINARY(==, test)
TILESIM_BINARY(!=, test)
TILESIM_BINARY(<, test)
TILESIM_BINARY(<=, test)
TILESIM_BINARY(>, test)
TILESIM_BINARY(>=, test)
#undef TILESIM_ASSIGNING
#undef TILESIM_BINARY

template <class A, detail::If<detail::is_ours<A>> = 0>
TILESIM_INLINE constexpr auto operator+(A a) {
  return detail::value(a);
}

template <class A, detail::If<detail::is_ours<A>> = 0>
TILESIM_INLINE constexpr auto operator-(A a) {
  return detail::map(
      [](auto x) TILESIM_LAMBDA {
        if constexpr (detail::is_half<decltype(x)>)
          return half(detail::Bits{uint16_t(x.bits ^ detail::half_sign)});
        else return -x;
      },
      a);
}

template <class T, unsigned N> TILESIM_INLINE constexpr auto operator~(Lanes<T, N> a) {
  return a ^ T(-1);
}
template <class T, unsigned N> TILESIM_INLINE constexpr auto operator!(Lanes<T, N> a) {
  return a == 0;
}

// On scalars these must stay the language's own, which may skip their second operand.
#define TILESIM_LOGICAL(op)                                                                       \
  template <class A, class B,                                                                     \
            detail::If<detail::is_ours<A, B> && (detail::is_vector<A> || detail::is_vector<B>)> = \
                0>                                                                                \
  TILESIM_INLINE constexpr auto operator op(A a, B b) {                                           \
    const auto holds = [](auto x, auto y) TILESIM_LAMBDA { return -int(bool(x) op bool(y)); };    \
    return detail::each<detail::Mask<detail::Common<A, B>>>(holds, detail::value(a),              \
                                                            detail::value(b));                    \
  }
TILESIM_LOGICAL(&&)
TILESIM_LOGICAL(||)
#undef TILESIM_LOGICAL

template <class A, detail::If<std::is_same_v<A, half>> = 0> TILESIM_INLINE A &operator++(A &a) {
  return a += 1;
}
template <class A, detail::If<std::is_same_v<A, half>> = 0> TILESIM_INLINE A &operator--(A &a) {
  return a -= 1;
}
template <class A, detail::If<std::is_same_v<A, half>> = 0> TILESIM_INLINE A operator++(A &a, int) {
  return std::exchange(a, a + 1);
}
template <class A, detail::If<std::is_same_v<A, half>> = 0> TILESIM_INLINE A operator--(A &a, int) {
  return std::exchange(a, a - 1);
}

}  // namespace tilesim

#ifdef __IPU__
#define __builtin_convertvector(vector, ...) ::tilesim::detail::convert<__VA_ARGS__>(vector)
#define __builtin_shufflevector(...) ::tilesim::detail::shuffle(__VA_ARGS__)
#endif
