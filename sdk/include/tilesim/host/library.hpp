// Calls of the libraries' functions. `src/sdk/library` makes them of tilesim's ops.
#pragma once

namespace tilesim {
namespace host {

// The type with tilesim's name `dtype`. Some share a name, and then `like` is preferred.
inline poplar::Type typeNamed(const std::string &dtype, const poplar::Type &like) {
  using namespace poplar;
  for (const Type &type : {like, BOOL, SIGNED_CHAR, UNSIGNED_CHAR, SHORT, UNSIGNED_SHORT, INT,
                           UNSIGNED_INT, LONGLONG, UNSIGNED_LONGLONG, HALF}) {
    if (dtype == type.facts.dtype) return type;
  }
  return FLOAT;
}

inline bool hasOption(const poplar::OptionFlags &options, const char *name, const char *value) {
  auto found = options.find(name);
  return found != options.end() && found->second == value;
}

// One call of a library function, which `name` is the user's word for.
struct Library {
  poplar::Graph &graph;
  poplar::program::Sequence &steps;
  const poplar::DebugContext &dc;
  const char *name;

  // Gives the result, or an empty tensor if the function has none.
  poplar::Tensor call(const char *function, const Message &arguments,
                      const poplar::Type &like = {}) const {
    Handle result = Handle::fresh();
    poplar::program::Program made;
    static_cast<Handle &>(made) = Handle::fresh();
    std::string label = dc.label(name), path = dc.getPathName();
    Reply reply = Request(std::string("library.") + function, graph, result, made,
                          graph.windowTiles(), path.empty() ? label : path, label, arguments)
                      .callForLibrary(label);
    steps.add(made);
    std::string dtype = reply.text();
    return dtype.empty() ? poplar::Tensor()
                         : poplar::Tensor(result, typeNamed(dtype, like), reply.sizes());
  }
};

// A tensor or a number, as a term of an expression.
struct Operand {
  poplar::Tensor tensor;
  Message term;
  std::string numberType;  // Empty for a tensor.

  Operand(const poplar::Tensor &given) : tensor(given) { term.add("tensor", given); }
  template <class T, class = IfNumber<T>> Operand(T value) {
    Values number(&value, 1);
    term.add("number", number);
    numberType = number.dtype;
  }
};

// poplibs converts a number only from one floating-point type to another.
inline void checkNumber(const Library &library, const Operand &number, const Operand &other) {
  if (number.numberType.empty() || !other.tensor.valid()) return;
  const std::string wanted = other.tensor.elementType().facts.dtype;
  if (number.numberType == wanted || (number.numberType[0] == 'f' && wanted[0] == 'f')) return;
  throw poputil::poplibs_error(library.dc.label(library.name) + ": the number is " +
                               number.numberType + ", but the tensor is " + wanted +
                               "; give them one type");
}

// `terms` has each operation after its operands. Without an `out`, the result is a new variable.
inline poplar::Tensor evaluate(const Library &library, const Message &terms,
                               poplar::ArrayRef<poplar::Tensor> inputs, const poplar::Tensor &out,
                               const poplar::Type &like) {
  return library.call("map", Message().add(out, inputs, terms), like);
}

// `operation` is poplibs' name for it. `b` and `c` are null if it has fewer operands.
inline poplar::Tensor apply(const Library &library, const char *operation,
                            const poplar::Tensor *out, const Operand &a, const Operand *b = nullptr,
                            const Operand *c = nullptr) {
  if (b && !c) checkNumber(library, a, *b), checkNumber(library, *b, a);
  Message terms = a.term;
  if (b) terms.add(b->term);
  if (c) terms.add(c->term);
  terms.add(operation, c ? 3 : b ? 2 : 1);
  return evaluate(library, terms, {}, out ? *out : poplar::Tensor(), a.tensor.elementType());
}

// `a = scaleA * a + scaleB * b`, or another `operation` in place of the sum. `scaleA` may be null.
// The others may be of another type than `a`, and `b` of another shape.
inline void scaledSum(const Library &library, const char *operation, const poplar::Tensor &a,
                      const Operand *scaleA, const poplar::Tensor &b, const Operand &scaleB) {
  Message terms;
  auto add = [&](const Operand &operand) {
    terms.add(operand.term);
    if (operand.tensor.valid() && operand.tensor.elementType() != a.elementType())
      terms.add("cast", a.elementType());
  };
  add(a);
  if (scaleA) {
    add(*scaleA);
    terms.add("MULTIPLY", 2);
  }
  // A term names its tensor, which must last until the call.
  Operand shaped = b.numElements() == a.numElements() ? b.reshape(a.shape()) : b;
  add(shaped);
  add(scaleB);
  evaluate(library, terms.add("MULTIPLY", 2, operation, 2), {}, a, {});
}

// For the functions that take a compute set in place of a sequence: the steps run with the set.
inline void inSet(poplar::Graph &graph, const poplar::ComputeSet &set,
                  const std::function<void(poplar::program::Sequence &)> &add) {
  poplar::program::Sequence steps;
  add(steps);
  graph.addToSet(set, steps);
}

}  // namespace host
}  // namespace tilesim

// The parameters that most of the libraries' functions share.
#define TILESIM_GRAPH poplar::Graph &graph
#define TILESIM_TENSOR const poplar::Tensor &
#define TILESIM_SIZES const std::vector<std::size_t> &
#define TILESIM_STEPS poplar::program::Sequence &steps, const poplar::DebugContext &dc = {}
#define TILESIM_OPTIONS const poplar::OptionFlags & = {}
#define TILESIM_LIBRARY(name) (tilesim::host::Library{graph, steps, dc, name})
