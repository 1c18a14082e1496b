// Borrowed lists and text, element types and intervals.
#pragma once

namespace poplar {

template <class T> class ArrayRef {
  const T *first = nullptr;
  std::size_t count = 0;

 public:
  using value_type = T;
  using iterator = const T *;
  using const_iterator = const T *;

  ArrayRef() = default;
  ArrayRef(const T *items, std::size_t length) : first(items), count(length) {}
  ArrayRef(const std::initializer_list<T> &list) : ArrayRef(list.begin(), list.size()) {}
  template <class A> ArrayRef(const std::vector<T, A> &list) : ArrayRef(list.data(), list.size()) {}
  template <std::size_t N> ArrayRef(const std::array<T, N> &list) : ArrayRef(list.data(), N) {}
  template <std::size_t N> ArrayRef(const T (&list)[N]) : ArrayRef(list, N) {}

  const T *data() const { return first; }
  std::size_t size() const { return count; }
  bool empty() const { return count == 0; }
  const T *begin() const { return first; }
  const T *end() const { return first + count; }
  const T &front() const { return first[0]; }
  const T &back() const { return first[count - 1]; }
  const T &operator[](std::size_t index) const { return first[index]; }
  std::reverse_iterator<const T *> rbegin() const {
    return std::reverse_iterator<const T *>(end());
  }
  std::reverse_iterator<const T *> rend() const {
    return std::reverse_iterator<const T *>(begin());
  }
  std::vector<T> cloneAsVector() const { return std::vector<T>(begin(), end()); }
};

class StringRef : public ArrayRef<char> {
 public:
  StringRef() : StringRef("") {}
  StringRef(const char *text) : ArrayRef(text, std::strlen(text)) {}
  StringRef(const char *text, std::size_t length) : ArrayRef(text, length) {}
  StringRef(const std::string &text) : ArrayRef(text.data(), text.size()) {}

  std::size_t length() const { return size(); }
  std::string cloneAsString() const { return std::string(data(), size()); }
  operator std::string() const { return cloneAsString(); }

  friend bool operator==(StringRef a, StringRef b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
  }
  friend bool operator!=(StringRef a, StringRef b) { return !(a == b); }
  friend bool operator<(StringRef a, StringRef b) { return a.cloneAsString() < b.cloneAsString(); }
  friend std::string operator+(StringRef a, StringRef b) {
    return a.cloneAsString().append(b.data(), b.size());
  }
  friend std::ostream &operator<<(std::ostream &out, StringRef text) {
    return out << text.cloneAsString();
  }
};

}  // namespace poplar

namespace tilesim {
namespace host {

struct TypeFacts {
  const char *name;
  // What tilesim calls it.
  const char *dtype;
  std::size_t size;
};

}  // namespace host
}  // namespace tilesim

namespace poplar {

class Type {
 public:
  tilesim::host::TypeFacts facts;

  constexpr Type() : facts{"", "", 1} {}
  constexpr Type(const char *name, const char *dtype, std::size_t size)
      : facts{name, dtype, size} {}

  StringRef toString() const { return facts.name; }
  bool isFloatingPoint() const { return facts.dtype[0] == 'f' || requiresMetadata(); }
  bool requiresMetadata() const { return facts.dtype[0] == 'Q'; }

  friend bool operator==(const Type &a, const Type &b) { return a.toString() == b.toString(); }
  friend bool operator!=(const Type &a, const Type &b) { return !(a == b); }
  friend bool operator<(const Type &a, const Type &b) { return a.toString() < b.toString(); }
  friend std::ostream &operator<<(std::ostream &out, const Type &type) {
    return out << type.facts.name;
  }
};

constexpr Type BOOL{"bool", "bool", 1};
constexpr Type CHAR{"char", "i8", 1};
constexpr Type SIGNED_CHAR{"signed char", "i8", 1};
constexpr Type UNSIGNED_CHAR{"unsigned char", "u8", 1};
constexpr Type SHORT{"short", "i16", 2};
constexpr Type UNSIGNED_SHORT{"unsigned short", "u16", 2};
constexpr Type INT{"int", "i32", 4};
constexpr Type UNSIGNED_INT{"unsigned int", "u32", 4};
constexpr Type LONG{"long", "i32", 4};
constexpr Type UNSIGNED_LONG{"unsigned long", "u32", 4};
constexpr Type LONGLONG{"long long", "i64", 8};
constexpr Type UNSIGNED_LONGLONG{"unsigned long long", "u64", 8};
constexpr Type HALF{"half", "f16", 2};
constexpr Type FLOAT{"float", "f32", 4};
constexpr Type QUARTER{"quarter", "QUARTER", 1};

template <class T> struct equivalent_device_type;
template <class T> struct equivalent_device_type<const T> : equivalent_device_type<T> {};
#define TILESIM_EQUIVALENT(host, device)            \
  template <> struct equivalent_device_type<host> { \
    Type value = device;                            \
  }
TILESIM_EQUIVALENT(bool, BOOL);
TILESIM_EQUIVALENT(char, CHAR);
TILESIM_EQUIVALENT(signed char, SIGNED_CHAR);
TILESIM_EQUIVALENT(unsigned char, UNSIGNED_CHAR);
TILESIM_EQUIVALENT(short, SHORT);
TILESIM_EQUIVALENT(unsigned short, UNSIGNED_SHORT);
TILESIM_EQUIVALENT(int, INT);
TILESIM_EQUIVALENT(unsigned, UNSIGNED_INT);
// The host's `long` has 64 bits.
TILESIM_EQUIVALENT(long, LONGLONG);
TILESIM_EQUIVALENT(unsigned long, UNSIGNED_LONGLONG);
TILESIM_EQUIVALENT(long long, LONGLONG);
TILESIM_EQUIVALENT(unsigned long long, UNSIGNED_LONGLONG);
TILESIM_EQUIVALENT(float, FLOAT);
#undef TILESIM_EQUIVALENT

class Interval {
  std::pair<std::size_t, std::size_t> ends;

 public:
  Interval() = default;
  Interval(std::size_t from, std::size_t to) : ends(from, to) {}

  std::size_t begin() const { return ends.first; }
  std::size_t end() const { return ends.second; }
  std::size_t lower() const { return begin(); }
  std::size_t upper() const { return end(); }
  std::size_t size() const { return end() - begin(); }

  friend bool operator==(const Interval &a, const Interval &b) { return a.ends == b.ends; }
  friend bool operator!=(const Interval &a, const Interval &b) { return a.ends != b.ends; }
  friend bool operator<(const Interval &a, const Interval &b) { return a.ends < b.ends; }
  friend bool operator>(const Interval &a, const Interval &b) { return a.ends > b.ends; }
  friend bool operator<=(const Interval &a, const Interval &b) { return a.ends <= b.ends; }
  friend bool operator>=(const Interval &a, const Interval &b) { return a.ends >= b.ends; }
  friend std::ostream &operator<<(std::ostream &out, const Interval &interval) {
    return out << '[' << interval.begin() << ',' << interval.end() << ')';
  }
};

}  // namespace poplar

namespace gccs {
using poplar::ArrayRef;
}

namespace std {

template <> struct hash<poplar::Type> {
  size_t operator()(const poplar::Type &type) const { return hash<string>()(type.facts.name); }
};

}  // namespace std
