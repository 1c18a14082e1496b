// The vertex base classes and the field types.
//
// Every field is a `Span`: a pointer and a count that tilesim fills in. The debug information of
// its template arguments is how tilesim learns what the field is, so debug_info.rs depends
// on their names and values.
#pragma once

namespace poplar {

class Vertex {};
class SupervisorVertex {};
class MultiVertex {
 public:
  static constexpr unsigned numWorkers() { return tilesim::detail::workers; }
};
template <bool Supervisor> using SupervisorVertexIf =
    std::conditional_t<Supervisor, SupervisorVertex, Vertex>;

enum class VectorLayout {
  NOT_A_VECTOR = -1,
  SPAN,
  SHORT_SPAN,
  ONE_PTR,
  COMPACT_PTR,
  SCALED_PTR32,
  SCALED_PTR64,
  SCALED_PTR128
};
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN };

#ifndef TILESIM_FEWER_NAMES
// poplibs uses this unqualified, so the SDK's headers must bring it in.
using std::is_integral_v;
#endif

namespace layout {
using Vector = VectorLayout;
using VectorList = VectorListLayout;
}  // namespace layout

}  // namespace poplar

namespace tilesim {

namespace detail {

// Loads a field's own pointer or count. The checker is spared these loads, which are half of all
// and always sound: a sanitiser does not look inside assembly.
template <class T> TILESIM_INLINE T unwatched(const T &stored) {
#if defined(TILESIM_CHECK) && defined(__x86_64__)
  T loaded;
  asm("mov %1, %0" : "=r"(loaded) : "m"(stored));
  return loaded;
#else
  return stored;
#endif
}

}  // namespace detail

enum Direction : unsigned { state, input, output, in_out };

template <class Item, unsigned Way, bool Single, unsigned Align, unsigned Longest> struct Span {
#ifdef TILESIM_WRITABLE_INPUTS
  using Stored = Item;
#else
  using Stored = std::conditional_t<Way == input, const Item, Item>;
#endif
  // Also makes the compiler describe a row type that the codelet never uses.
  static_assert(sizeof(Item) > 0);
  Stored *tilesim_data;
  unsigned tilesim_count;
  // Of a tensor of `quarter`. It fills the padding, which a later member must not move into.
  MetadataType tilesim_metadata[4];

  TILESIM_INLINE const MetadataType *getMetadata() const {
    // The rows of a list share theirs.
    if constexpr (sizeof(Item) > sizeof(double))
      if (tilesim_count) return tilesim_data->getMetadata();
    return tilesim_metadata;
  }
};

// How the chip holds a vector, for the sake of vertices in assembly.
template <int Layout, bool List, bool Interleaved> struct Placement {};

namespace detail {

using poplar::VectorLayout;

constexpr unsigned alignment(VectorLayout layout, unsigned asked) {
  const unsigned least = layout == VectorLayout::SCALED_PTR32    ? 4
                         : layout == VectorLayout::SCALED_PTR64  ? 8
                         : layout == VectorLayout::SCALED_PTR128 ? 16
                                                                 : 1;
  return asked > least ? asked : least;
}

template <class T, unsigned Way, VectorLayout Layout, unsigned Align> using SpanOf =
    Span<T, Way, false, alignment(Layout, Align), Layout == VectorLayout::SHORT_SPAN ? 2047 : 0>;

}  // namespace detail

template <class T, unsigned Way, poplar::VectorLayout Layout, unsigned Align> struct Elements
    : detail::SpanOf<T, Way, Layout, Align> {
  using Stored = typename detail::SpanOf<T, Way, Layout, Align>::Stored;
  using value_type = T;
  using size_type = unsigned;
  using reference = Stored &;
  using const_reference = const T &;
  using iterator = Stored *;
  using const_iterator = const T *;
  static constexpr bool sized =
      Layout == poplar::VectorLayout::SPAN || Layout == poplar::VectorLayout::SHORT_SPAN;

  TILESIM_PRINTABLE Stored &operator[](std::size_t i) const {
#ifdef TILESIM_CHECK
    // A row is nothing but a pointer and a count, so no other access would show a bad index.
    if constexpr (sizeof(T) > sizeof(double)) tilesim_watch(data() + i);
#endif
    return data()[i];
  }
  TILESIM_INLINE Stored *data() const { return detail::unwatched(this->tilesim_data); }
  TILESIM_INLINE Stored *begin() const { return detail::unwatched(this->tilesim_data); }
  TILESIM_INLINE bool empty() const { return size() == 0; }
  // As for a field of one element, these lead to what the field holds.
  TILESIM_INLINE const Elements &operator*() const { return *this; }
  TILESIM_INLINE const Elements *operator->() const { return this; }

  template <bool Sized = sized, detail::If<Sized> = 0> TILESIM_INLINE unsigned size() const {
    return detail::unwatched(this->tilesim_count);
  }
  template <bool Sized = sized, detail::If<Sized> = 0> TILESIM_INLINE Stored *end() const {
    return begin() + detail::unwatched(this->tilesim_count);
  }

  template <bool Sized = sized, detail::If<!Sized> = 0>
  TILESIM_WARN("this layout stores no length, so `size()` does not compile for the chip")
  TILESIM_INLINE unsigned size() const { return detail::unwatched(this->tilesim_count); }
  template <bool Sized = sized, detail::If<!Sized> = 0>
  TILESIM_WARN("this layout stores no length, so `end()` does not compile for the chip")
  TILESIM_INLINE Stored *end() const { return begin() + detail::unwatched(this->tilesim_count); }
};

// Lets an `Input<half>` initialise a `float`, which would otherwise take two conversions.
template <class Self, class T> struct Widening {};
template <class Self> struct Widening<Self, half> {
  template <class To, detail::If<std::is_arithmetic_v<To>> = 0> TILESIM_INLINE operator To() const {
    return To(float(**static_cast<const Self *>(this)));
  }
};

// A field of one element. Assigning to it assigns to the element.
template <class T, unsigned Way> struct Field : Span<T, Way, true, alignof(T), 0>,
                                                Widening<Field<T, Way>, T> {
  using Stored = typename Span<T, Way, true, alignof(T), 0>::Stored;
  using tilesim_element = std::remove_cv_t<T>;

  Field() = default;
  Field(const Field &) = default;
  TILESIM_PRINTABLE Stored &operator*() const { return *detail::unwatched(this->tilesim_data); }
  TILESIM_INLINE Stored *operator->() const { return detail::unwatched(this->tilesim_data); }
  TILESIM_INLINE Stored *operator&() const { return detail::unwatched(this->tilesim_data); }
  TILESIM_INLINE operator Stored &() const { return **this; }

  template <class U> TILESIM_INLINE Stored &operator=(U x) const {
    return **this = detail::source(x);
  }
  Field &operator=(const volatile Field &) const volatile = delete;
#define TILESIM_THROUGH(op)                                          \
  template <class U> TILESIM_INLINE Stored &operator op(U x) const { \
    return **this op detail::value(x);                               \
  }
  TILESIM_THROUGH(+=)
  TILESIM_THROUGH(-=)
  TILESIM_THROUGH(*=)
  TILESIM_THROUGH(/=)
  TILESIM_THROUGH(%=)
  TILESIM_THROUGH(&=)
  TILESIM_THROUGH(|=)
  TILESIM_THROUGH(^=)
  TILESIM_THROUGH(<<=)
  TILESIM_THROUGH(>>=)
#undef TILESIM_THROUGH
  TILESIM_INLINE Stored &operator++() const { return ++**this; }
  TILESIM_INLINE Stored &operator--() const { return --**this; }
  TILESIM_INLINE tilesim_element operator++(int) const { return (**this)++; }
  TILESIM_INLINE tilesim_element operator--(int) const { return (**this)--; }
};

}  // namespace tilesim

namespace poplar {

template <class T, VectorLayout Layout = VectorLayout::SPAN, unsigned Align = 1,
          bool Interleaved = false>
struct Vector : tilesim::Elements<T, tilesim::state, Layout, Align>,
                tilesim::Placement<int(Layout), false, Interleaved> {};

template <class T, VectorListLayout Layout = VectorListLayout::DELTANELEMENTS, unsigned Align = 1,
          bool Interleaved = false>
struct VectorList {};

}  // namespace poplar

namespace tilesim {

template <class T, poplar::VectorLayout Layout, unsigned Align, bool Interleaved, unsigned Way>
struct Field<poplar::Vector<T, Layout, Align, Interleaved>, Way>
    : Elements<T, Way, Layout, Align>, Placement<int(Layout), false, Interleaved> {};

template <class T, poplar::VectorListLayout Layout, unsigned Align, bool Interleaved, unsigned Way>
struct Field<poplar::VectorList<T, Layout, Align, Interleaved>, Way>
    : Elements<Elements<T, Way, poplar::VectorLayout::SPAN, Align>, state,
               poplar::VectorLayout::SPAN, 1>,
      Placement<int(Layout), true, Interleaved> {};

}  // namespace tilesim

namespace poplar {

#define TILESIM_DIRECTION(Name, way)                                 \
  template <class T> struct Name : tilesim::Field<T, tilesim::way> { \
    using tilesim::Field<T, tilesim::way>::operator=;                \
    Name() = default;                                                \
    Name(const Name &) = default;                                    \
    Name &operator=(const volatile Name &) const volatile = delete;  \
  };
TILESIM_DIRECTION(Input, input)
TILESIM_DIRECTION(Output, output)
TILESIM_DIRECTION(InOut, in_out)
#undef TILESIM_DIRECTION

}  // namespace poplar
