// The vector types, and every operator that involves a vector or a `half`.
#pragma once

namespace tilesim {
namespace detail {

template <class T> struct Shape {
  using Lane = T;
  static constexpr unsigned lanes = 0;
};
template <class T, unsigned N> struct Shape<Lanes<T, N>> {
  using Lane = T;
  static constexpr unsigned lanes = N;
};
template <class T> using Lane = typename Shape<Value<T>>::Lane;
template <class T> constexpr bool is_vector = Shape<Value<T>>::lanes != 0;
// Whether the host's own operators and functions are wrong for these operands, or missing.
template <class... T> constexpr bool is_ours =
    ((is_half<T> || is_vector<T>) || ...) && ((is_scalar<T> || is_vector<T>) && ...);

template <unsigned Size> using Signed = std::conditional_t<
    Size == 1, signed char,
    std::conditional_t<Size == 2, short, std::conditional_t<Size == 4, int, long long>>>;

// Whether a cast between a vector of `Size` bytes and `T` keeps the bits.
template <class T, unsigned Size> constexpr bool recasts() {
  if constexpr (is_vector<T> || std::is_integral_v<T>) return sizeof(T) == Size;
  else return false;
}

}  // namespace detail

template <class T, unsigned N> struct alignas(sizeof(T) * N < 8 ? sizeof(T) * N : 8) Lanes {
  T lane[N];

  Lanes() = default;
#if defined(TILESIM_WATCH_COPIES) && defined(__clang__)
  // Clang does not check the alignment of a trivial copy, so an lvalue goes through a template.
  // The trivial move keeps the type trivially copyable.
  Lanes(Lanes &&) = default;
  Lanes(const volatile Lanes &) = delete;
  Lanes &operator=(const volatile Lanes &) = delete;
  template <class = void> TILESIM_INLINE constexpr Lanes(const Lanes &other)
      : Lanes(__builtin_bit_cast(Lanes, other)) {}
  template <class = void> TILESIM_INLINE constexpr Lanes &operator=(const Lanes &other) {
    const Lanes copy(other);
    for (unsigned i = 0; i < N; ++i) lane[i] = copy.lane[i];
    return *this;
  }
#endif
  template <class A, class... Rest,
            detail::If<(sizeof...(Rest) < N) &&
                       (detail::is_scalar<A> && ... && detail::is_scalar<Rest>) &&
                       (sizeof...(Rest) > 0 || !detail::recasts<A, sizeof(T) * N>())> = 0>
  TILESIM_INLINE constexpr Lanes(A first, Rest... rest)
      : lane{T(detail::value(first)), T(detail::value(rest))...} {}
  template <class A, detail::If<detail::is_vector<A> && detail::recasts<A, sizeof(T) * N>() &&
                                !std::is_same_v<A, Lanes>> = 0>
  TILESIM_INLINE constexpr explicit Lanes(A other) : Lanes(__builtin_bit_cast(Lanes, other)) {}
  // `(half2)word` keeps the bits, while `half2{1}` sets one lane: only braces reach a list.
  template <class A, detail::If<std::is_integral_v<A> && sizeof(A) == sizeof(T) * N> = 0>
  TILESIM_INLINE constexpr explicit Lanes(A word) : Lanes(__builtin_bit_cast(Lanes, word)) {}
  template <class A, detail::If<std::is_integral_v<A> && sizeof(A) == sizeof(T) * N> = 0>
  TILESIM_INLINE constexpr Lanes(std::initializer_list<A> values) : lane{} {
    for (unsigned i = 0; i < N && i < values.size(); ++i) lane[i] = T(values.begin()[i]);
  }
  template <class A, detail::If<std::is_integral_v<A> && sizeof(A) == sizeof(T) * N> = 0>
  TILESIM_INLINE constexpr explicit operator A() const {
    return __builtin_bit_cast(A, *this);
  }

  TILESIM_INLINE constexpr T &operator[](std::size_t i) { return lane[i]; }
  TILESIM_INLINE constexpr const T &operator[](std::size_t i) const { return lane[i]; }
  // For `auto [x, y] = v`.
  template <std::size_t I> TILESIM_INLINE constexpr T &get() { return lane[I]; }
  template <std::size_t I> TILESIM_INLINE constexpr const T &get() const { return lane[I]; }
};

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
    const Lane<R> x = Lane<R>(value(operand));
    R all{};
    for (unsigned i = 0; i < Shape<R>::lanes; ++i) all[i] = x;
    return all;
  } else {
    return R(value(operand));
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

// A `bool` for scalars, and lanes of -1 or 0 for vectors.
template <class Test, class... A> TILESIM_INLINE constexpr auto test(Test holds, A... operands) {
  using R = Common<A...>;
  using W = Wide<Lane<R>>;
  if constexpr (is_vector<R>) {
    return each<Mask<R>>([=](auto... x) TILESIM_LAMBDA { return -int(bool(holds(W(x)...))); },
                         spread<R>(operands)...);
  } else {
    return bool(holds(W(value(operands))...));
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

// The type of `c ? a : b`, which C++ cannot find when `half` converts both to and from the other.
template <class A, class B, bool = is_ours<A, B>> struct Choice {
  using type = Common<A, B>;
};
template <class A, class B> struct Choice<A, B, false> {
  using type = std::common_type_t<A, B>;
};
template <class A, class B> using Arm = typename Choice<A, B>::type;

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

namespace std {
template <class T, unsigned N> struct tuple_size<tilesim::Lanes<T, N>>
    : integral_constant<size_t, N> {};
template <size_t I, class T, unsigned N> struct tuple_element<I, tilesim::Lanes<T, N>> {
  using type = T;
};
}  // namespace std

// Code for the host model declares vector types of its own.
#ifdef __IPU__
#define TILESIM_VECTORS(name, T)        \
  using name##2 = tilesim::Lanes<T, 2>; \
  using name##4 = tilesim::Lanes<T, 4>;
TILESIM_VECTORS(half, half)
TILESIM_VECTORS(float, float)
TILESIM_VECTORS(char, char)
TILESIM_VECTORS(uchar, unsigned char)
TILESIM_VECTORS(short, short)
TILESIM_VECTORS(ushort, unsigned short)
TILESIM_VECTORS(int, int)
TILESIM_VECTORS(uint, unsigned)
TILESIM_VECTORS(long, int)
TILESIM_VECTORS(ulong, unsigned)
#undef TILESIM_VECTORS
using half8 = tilesim::Lanes<half, 8>;
using rptsize_t = uint16_t;

#define __builtin_convertvector(vector, ...) ::tilesim::detail::convert<__VA_ARGS__>(vector)
#define __builtin_shufflevector(...) ::tilesim::detail::shuffle(__VA_ARGS__)
#endif
