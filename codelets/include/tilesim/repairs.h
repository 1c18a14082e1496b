// What tilesim puts in place of the expressions that C++ refuses for `half` and the vector classes.
// Where one of these does not apply it is not declared, so that the error stays on the user's line.
#pragma once

namespace tilesim::detail {

// The type of `c ? a : b` on the chip.
template <class A, class B> using Choice =
    std::conditional_t<is_ours<A, B>, Meet<Value<A>, Value<B>>,
                       std::common_type<Value<A>, Value<B>>>;

// `c ? a : b` becomes `c ? first_arm(a) : LastArm<decltype(a)>() = b`. The last arm has the type of
// the whole, and the first converts to it but not from it.
template <class A> struct FirstArm {
  A a;
  template <class R> TILESIM_INLINE constexpr operator R() const { return spread<R>(a); }
};
template <class A> TILESIM_INLINE constexpr FirstArm<Value<A>> first_arm(A a) { return {value(a)}; }

template <class A> struct LastArm {
  template <class B, class R = typename Choice<A, B>::type>
  TILESIM_INLINE constexpr R operator=(B b) const {
    return spread<R>(b);
  }
};

// `mask ? a : b` becomes `mask || then(a) = b`, which evaluates both arms, as the chip does.
template <class A> struct Then {
  A a;
};
template <class A> TILESIM_INLINE constexpr Then<A> then(A a) { return {a}; }

template <class M, class A> struct Selection {
  M mask;
  A a;

  template <class B, class Arm = typename Choice<A, B>::type>
  TILESIM_INLINE constexpr auto operator=(B b) const {
    constexpr bool spreads = is_vector<M> && !is_vector<Arm>;
    using R = std::conditional_t<spreads, Lanes<Arm, Shape<M>::lanes>, Arm>;
    const auto choose = [](auto holds, auto x, auto y) TILESIM_LAMBDA { return holds ? x : y; };
    return each<R>(choose, mask, spread<R>(a), spread<R>(b));
  }
};
template <class M, class A, If<is_vector<M> || is_scalar<M>> = 0>
TILESIM_INLINE constexpr Selection<M, A> operator||(M mask, Then<A> first) {
  return {mask, first.a};
}

// `reinterpret_cast` becomes `recast`.
template <class To, class From> constexpr bool keeps_bits() {
  if constexpr (is_vector<To> || is_vector<From>)
    return !std::is_reference_v<To> && recasts<To, sizeof(From)>() && recasts<From, sizeof(To)>();
  else return false;
}
template <class To, class From> constexpr bool narrows_pointer() {
  if constexpr (std::is_integral_v<To>) return std::is_pointer_v<From> && sizeof(To) == 4;
  else return false;
}

template <class To, class From, If<keeps_bits<To, From>()> = 0>
TILESIM_INLINE constexpr To recast(From x) {
  return __builtin_bit_cast(To, x);
}
// tilesim knows the warning by these words, which are those of g++.
template <class To, class From, If<narrows_pointer<To, From>()> = 0>
__attribute__((deprecated("the cast loses precision"))) TILESIM_INLINE To recast(From x) {
  return To(uintptr_t(x));
}
template <class To, class From, If<!narrows_pointer<To, std::decay_t<From>>()> = 0>
TILESIM_INLINE auto recast(From &&x) -> decltype(reinterpret_cast<To>(x)) {
  return reinterpret_cast<To>(x);
}

}  // namespace tilesim::detail
