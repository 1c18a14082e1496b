// What an `asm` statement is rewritten to. As on the chip, an operand's type picks its registers.
#pragma once

namespace tilesim::detail {

// What the statement's text says of an operand. `file` is 'm' or 'a' if it is pinned.
struct Constraint {
  const char *name = nullptr;
  bool is_input = true;
  int8_t tied = -1, pinned = -1;
  char file = 0;
};

// This also holds for the host's own vector types.
template <class T, class = void> constexpr bool holds_floats =
    is_half<T> || std::is_floating_point_v<T>;
template <class T> constexpr bool holds_floats<T, std::void_t<decltype(std::declval<T &>()[0])>> =
    holds_floats<std::decay_t<decltype(std::declval<T &>()[0])>>;

template <class T> TILESIM_INLINE constexpr AsmKind register_kind(char file) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return AsmKind::pointer;
  } else {
    static_assert(sizeof(T) <= 8, "an operand of `asm` must fit in a pair of registers");
    // The library's sizes and distances have 32 bits on the chip.
    const bool is_pair =
        sizeof(T) == 8 && !std::is_same_v<T, long> && !std::is_same_v<T, unsigned long>;
    if (file ? file == 'a' : holds_floats<T>) return is_pair ? AsmKind::aux_pair : AsmKind::aux;
    return is_pair ? AsmKind::main_pair : AsmKind::main;
  }
}

template <class T> constexpr bool is_whole = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T> TILESIM_INLINE uint64_t to_register(T x) {
  if constexpr (is_whole<T> || std::is_pointer_v<T> || std::is_null_pointer_v<T>)
    return uint64_t(x);
  else return __builtin_bit_cast(std::make_unsigned_t<Signed<sizeof x>>, x);
}

template <class T> TILESIM_INLINE T from_register(uint64_t bits) {
  if constexpr (std::is_same_v<T, long>) return int32_t(bits);
  else if constexpr (std::is_same_v<T, bool>) return bits & 1;
  else if constexpr (is_whole<T> || std::is_pointer_v<T>) return T(bits);
  else return __builtin_bit_cast(T, Signed<sizeof(T)>(bits));
}

template <class T> TILESIM_INLINE AsmOperand described(Constraint is, uint64_t bits, bool changes) {
  return {bits, is.name, register_kind<T>(is.file), is.is_input, changes, is.pinned, is.tied};
}

struct AsmInput {
  AsmOperand operand;

  TILESIM_INLINE void finish(const AsmOperand &) const {}
};

template <class T> struct AsmOutput {
  AsmOperand operand;
  T *place;

  TILESIM_INLINE void finish(const AsmOperand &after) const {
    *place = from_register<std::remove_cv_t<T>>(after.value);
  }
};

template <class T> TILESIM_INLINE AsmInput asm_input(Constraint is, T x) {
  return {described<Value<T>>(is, detail::to_register(value(x)), false)};
}

template <class T> TILESIM_INLINE AsmInput asm_constant(Constraint is, T x) {
  AsmInput input = detail::asm_input(is, x);
  if (input.operand.kind != AsmKind::pointer) input.operand.kind = AsmKind::constant;
  return input;
}

// An output that is not also an input may be unwritten, so it is not read.
template <class T> TILESIM_INLINE AsmOutput<T> asm_output(Constraint is, T &x) {
  using Plain = std::remove_cv_t<T>;
  return {described<Plain>(is, is.is_input ? detail::to_register<Plain>(x) : 0, true),
          __builtin_addressof(x)};
}

// The spare operand keeps the call from being a jump, whose return address would name no line.
template <class... Operand> TILESIM_INLINE void run_asm(const char *text, Operand... operands) {
  AsmOperand all[] = {operands.operand..., {}};
  tilesim_asm(text, all, sizeof...(operands));
  [[maybe_unused]] const AsmOperand *after = all;
  (operands.finish(*after++), ...);
}

}  // namespace tilesim::detail
