// The vector types.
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

// The first four lanes have names.
template <class T, unsigned N> struct NamedLanes {
  T x, y, z, w, others[N - 4];
};
template <class T> struct NamedLanes<T, 4> {
  T x, y, z, w;
};
template <class T> struct NamedLanes<T, 3> {
  T x, y, z;
};
template <class T> struct NamedLanes<T, 2> {
  T x, y;
};
template <class T> struct NamedLanes<T, 1> {
  T x;
};

constexpr unsigned vector_alignment(unsigned size) { return size > 4 ? 8 : size > 2 ? 4 : size; }

// A file's own vector types become these.
template <class From, class To> using LikeConst =
    std::conditional_t<std::is_const_v<From>, const To, To>;
template <class From, class To> using Like =
    LikeConst<From, std::conditional_t<std::is_volatile_v<From>, volatile To, To>>;
template <unsigned N, class T> using LanesOf = Like<T, Lanes<std::remove_cv_t<T>, N>>;
template <unsigned Size, class T> using BytesOf = LanesOf<Size / sizeof(T), T>;

}  // namespace detail

template <class T, unsigned N> struct alignas(detail::vector_alignment(sizeof(T) * N)) Lanes
    : detail::NamedLanes<T, N> {
  Lanes() = default;
#if defined(TILESIM_CHECK) && defined(__clang__) && !defined(TILESIM_PLAIN_COPIES)
  // Clang does not check the alignment of a trivial copy, so an lvalue goes through a template.
  // The trivial move keeps the type trivially copyable.
  Lanes(Lanes &&) = default;
  Lanes(const volatile Lanes &) = delete;
  Lanes &operator=(const volatile Lanes &) = delete;
  template <class V, detail::If<std::is_base_of_v<Lanes, V>> = 0>
  TILESIM_INLINE constexpr Lanes(V &other) : Lanes(load(other)) {}
  template <class = void> TILESIM_INLINE constexpr Lanes &operator=(const Lanes &other) {
    const Lanes copy(other);
    for (unsigned i = 0; i < N; ++i) (*this)[i] = copy[i];
    return *this;
  }
  template <class V, detail::If<std::is_same_v<V, volatile Lanes>> = 0>
  TILESIM_INLINE Lanes &operator=(V &other) {
    return *this = load(other);
  }
#endif

  // `{a, b}` and `{a}` set the first lanes, and the rest are zero. A lone scalar without braces
  // fills them all, unless it is a word of the vector's size: `(half2)word` keeps the bits.
  template <class A, class... Rest,
            detail::If<(0 < sizeof...(Rest) && sizeof...(Rest) < N) &&
                       (detail::is_scalar<A> && ... && detail::is_scalar<Rest>)> = 0>
  TILESIM_INLINE constexpr Lanes(A first, Rest... rest)
      : Named{T(detail::source(first)), T(detail::source(rest))...} {}
  template <class A, detail::If<detail::is_scalar<A>> = 0>
  TILESIM_INLINE constexpr Lanes(std::initializer_list<A> values) : Lanes(values, Indices()) {}
  template <class A, detail::If<detail::is_scalar<A> && !detail::recasts<A, sizeof(T) * N>()> = 0>
  TILESIM_INLINE constexpr Lanes(A value) : Lanes(T(detail::source(value)), Indices()) {}
  template <class A,
            detail::If<detail::recasts<A, sizeof(T) * N>() && !std::is_base_of_v<Lanes, A>> = 0>
  TILESIM_INLINE constexpr explicit Lanes(A other) : Lanes(__builtin_bit_cast(Lanes, other)) {}
  template <class A, detail::If<std::is_integral_v<A> && sizeof(A) == sizeof(T) * N> = 0>
  TILESIM_INLINE constexpr explicit operator A() const {
    return __builtin_bit_cast(A, *this);
  }

  // These are templates so that the type stays trivially copyable.
  template <class V, detail::If<std::is_same_v<V, Lanes>> = 0>
  TILESIM_INLINE Lanes(const volatile V &other) : Lanes(load(other)) {}
  template <class = void> TILESIM_INLINE void operator=(Lanes other) volatile {
    const auto words = __builtin_bit_cast(Words, other);
    for (unsigned i = 0; i < word_count; ++i) ((volatile Word *)this)[i] = words.at[i];
  }

  TILESIM_INLINE constexpr T &operator[](std::size_t i) { return at(*this, i); }
  TILESIM_INLINE constexpr const T &operator[](std::size_t i) const { return at(*this, i); }
  TILESIM_INLINE volatile T &operator[](std::size_t i) volatile { return at(*this, i); }
  TILESIM_INLINE const volatile T &operator[](std::size_t i) const volatile { return at(*this, i); }
  // For `auto [x, y] = v`.
  template <std::size_t I> TILESIM_INLINE constexpr T &get() { return at(*this, I); }
  template <std::size_t I> TILESIM_INLINE constexpr const T &get() const { return at(*this, I); }

 private:
  using Named = detail::NamedLanes<T, N>;
  using Indices = std::make_index_sequence<N>;
  // A volatile access takes a whole word at a time, as on the chip.
  using Word = detail::Signed<detail::vector_alignment(sizeof(T) * N)>;
  static constexpr unsigned word_count = (sizeof(T) * N - 1) / sizeof(Word) + 1;
  struct Words {
    Word at[word_count];
  };

  template <class A, std::size_t... I>
  TILESIM_INLINE constexpr Lanes(std::initializer_list<A> values, std::index_sequence<I...>)
      : Named{(I < values.size() ? T(detail::source(values.begin()[I])) : T())...} {}
  template <std::size_t... I> TILESIM_INLINE constexpr Lanes(T value, std::index_sequence<I...>)
      : Named{((void)I, value)...} {}

  TILESIM_INLINE static constexpr Lanes load(const Lanes &from) {
    return __builtin_bit_cast(Lanes, from);
  }
  TILESIM_INLINE static Lanes load(const volatile Lanes &from) {
    Words words;
    for (unsigned i = 0; i < word_count; ++i) words.at[i] = ((const volatile Word *)&from)[i];
    return __builtin_bit_cast(Lanes, words);
  }

  // A constant expression may not step from one member to the next.
  template <class Self>
  TILESIM_INLINE static constexpr detail::Like<Self, T> &at(Self &self, std::size_t i) {
    if (!__builtin_is_constant_evaluated()) return ((detail::Like<Self, T> *)&self)[i];
    if constexpr (N > 4)
      if (i > 3) return self.others[i - 4];
    if constexpr (N > 3)
      if (i == 3) return self.w;
    if constexpr (N > 2)
      if (i == 2) return self.z;
    if constexpr (N > 1)
      if (i == 1) return self.y;
    return self.x;
  }
};

// `long2` and `long4` convert to and from `int2` and `int4`, but code overloads on the two.
template <unsigned N> struct LongLanes : Lanes<int, N> {
  using Lanes<int, N>::Lanes;
  LongLanes() = default;
  TILESIM_INLINE constexpr LongLanes(Lanes<int, N> other) : Lanes<int, N>(other) {}
};
template <unsigned N> struct detail::Shape<LongLanes<N>> : detail::Shape<Lanes<int, N>> {};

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
TILESIM_VECTORS(ulong, unsigned)
#ifdef TILESIM_FEWER_NAMES
TILESIM_VECTORS(long, int)
#else
TILESIM_VECTORS(longlong, long long)
using long2 = tilesim::LongLanes<2>;
using long4 = tilesim::LongLanes<4>;
#endif
#undef TILESIM_VECTORS
using half8 = tilesim::Lanes<half, 8>;
using rptsize_t = uint16_t;
#endif
