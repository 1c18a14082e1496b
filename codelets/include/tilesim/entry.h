// What tilesim's own additions to a preprocessed codelet file refer to.
#pragma once

namespace tilesim::detail {

template <class V, class = void> constexpr bool computes = false;
template <class V>
constexpr bool computes<V, std::void_t<decltype(std::declval<V &>().compute())>> = true;
template <class V, class = void> constexpr bool computes_with_id = false;
template <class V>
constexpr bool computes_with_id<V, std::void_t<decltype(std::declval<V &>().compute(0u))>> = true;

template <class V, class = void> constexpr bool is_external = false;
template <class V> constexpr bool is_external<V, std::enable_if_t<V::isExternalCodelet>> = true;

template <class V> constexpr Kind kind() {
  if constexpr (std::is_base_of_v<poplar::MultiVertex, V>)
    return computes_with_id<V> || is_external<V> ? all_workers : no_vertex;
  else if constexpr (std::is_base_of_v<poplar::SupervisorVertex, V>)
    return computes<V> || is_external<V> ? supervisor : no_vertex;
  else if constexpr (std::is_base_of_v<poplar::Vertex, V>)
    return computes<V> || is_external<V> ? one_worker : no_vertex;
  else return no_vertex;
}

template <class V, class... Id> TILESIM_INLINE bool call(V *vertex, Id... id) {
  if constexpr (std::is_void_v<decltype(vertex->compute(id...))>)
    return vertex->compute(id...), true;
  else return vertex->compute(id...);
}

// Unless told that no store through a field changes the object itself, the compiler reloads the
// fields on every turn of a loop and cannot vectorise it. Clang is told here; g++ on `compute`.
template <class V, class... Id>
__attribute__((flatten)) bool call_restricted(V *__restrict vertex, Id... id) {
  if constexpr (std::is_void_v<decltype(vertex->compute(id...))>)
    return vertex->compute(id...), true;
  else return vertex->compute(id...);
}

// One of these follows each class that may be a vertex. Its template arguments, in the debug
// information, say which classes are.
template <class Class, unsigned Index, bool Restricted, unsigned Base = kind<Class>(),
          bool External = is_external<Class>,
          bool Computes = Base == all_workers ? computes_with_id<Class> : computes<Class>>
struct Candidate {
  template <class... Id> static bool run(void *object, Id... id) {
    if constexpr (Restricted) return detail::call_restricted(static_cast<Class *>(object), id...);
    else return detail::call(static_cast<Class *>(object), id...);
  }

  Candidate() {
    // An external vertex need not even declare `compute`.
    if constexpr (Base == all_workers && Computes) tilesim_register(Index, run<unsigned>);
    else if constexpr (Base != no_vertex && Computes)
      tilesim_register(Index, [](void *object, unsigned) { return run(object); });
  }
};

// The result of a builtin that cannot run here, which comes after its refusal.
struct AnyType {
  template <class T> operator T() const { __builtin_unreachable(); }
};

}  // namespace tilesim::detail
