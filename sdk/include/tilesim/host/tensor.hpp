// Tensors. tilesim makes and checks each view. A handle keeps its type and shape, and for the views
// that programs take by the million it foresees the shape, so that it need not wait for the reply.
#pragma once

namespace poplar {

enum class UpsampleMethod { REPEAT };

class Tensor : public tilesim::host::Handle {
  using Sizes = tilesim::host::Sizes;
  using Request = tilesim::host::Request;

  Type type;
  std::vector<std::size_t> dims;

  Tensor view(const char *name, Sizes first, Sizes second = {}) const {
    Tensor result(type, {});
    result.dims = Request("tensor.view", result, *this, name, first, second).call().sizes();
    return result;
  }
  Tensor foreseen(std::vector<std::size_t> newShape, const char *name, Sizes arguments) const {
    Tensor result(type, std::move(newShape));
    Request("tensor.view", result, *this, name, arguments, Sizes()).post();
    return result;
  }
  bool is(const char *question) const { return Request(question, *this).call().number() != 0; }
  static std::vector<std::size_t> wide(ArrayRef<unsigned> list) {
    return {list.begin(), list.end()};
  }

 public:
  Tensor() = default;
  // A handle for a tensor that a request is about to make.
  Tensor(const Type &element, std::vector<std::size_t> newShape)
      : Handle(fresh()), type(element), dims(std::move(newShape)) {}

  // The same, once the reply has given its shape.
  Tensor(const Handle &made, const Type &element, std::vector<std::size_t> newShape)
      : Handle(made), type(element), dims(std::move(newShape)) {}

  bool valid() const { return tilesimId() != 0; }
  Type elementType() const { return type; }
  std::vector<std::size_t> shape() const { return dims; }
  unsigned rank() const { return unsigned(dims.size()); }
  std::size_t dim(unsigned d) const {
    if (d < rank()) return dims[d];
    throw index_error("shape " + shapeToString() + " has no dimension " + std::to_string(d));
  }
  std::size_t numElements() const { return tilesim::host::product(dims); }
  std::string shapeToString() const {
    std::string text;
    for (std::size_t length : dims) text += (text.empty() ? "" : ",") + std::to_string(length);
    return '{' + text + '}';
  }
  std::string getDebugStr() const { return Request("tensor.name", *this).call().text(); }
  bool isContiguous() const { return is("tensor.isContiguous"); }
  bool containsAliases() const { return is("tensor.containsAliases"); }
  bool containsConstant() const { return is("tensor.containsConstant"); }
  bool isParallelWriteable() const { return !containsAliases() && !containsConstant(); }
  bool intersectsWith(const Tensor &other) const {
    return Request("tensor.intersects", *this, other).call().number() != 0;
  }
  std::vector<Interval> getContiguousRegions() const {
    return Request("tensor.contiguousRegions", *this).call().intervals();
  }
  std::string getVarStr() const { return getDebugStr(); }
  bool hasMetadata() const { return false; }
  Tensor getMetadata() const { return {}; }

  Tensor operator[](std::size_t i) const {
    if (dims.empty() || i >= dims[0]) return view("index", {i});
    return foreseen({dims.begin() + 1, dims.end()}, "index", {i});
  }
  Tensor index(Sizes indices) const {
    Tensor result = *this;
    for (std::size_t i : indices) result = result[i];
    return result;
  }

  Tensor slice(std::size_t begin, std::size_t end, unsigned d = 0) const {
    if (d >= rank() || begin > end || end > dims[d]) return view("slice", {begin, end, d});
    auto shorter = dims;
    shorter[d] = end - begin;
    return foreseen(std::move(shorter), "slice", {begin, end, d});
  }
  Tensor slice(const Interval &part, unsigned d = 0) const {
    return slice(part.begin(), part.end(), d);
  }
  Tensor slice(Sizes begin, Sizes end) const {
    if (begin.size() != end.size()) throw index_error("slice: the two corners differ in rank");
    Tensor result = *this;
    for (unsigned d = 0; d < begin.size(); ++d) result = result.slice(begin[d], end[d], d);
    return result;
  }
  std::vector<Tensor> slices(ArrayRef<Interval> parts, unsigned d = 0) const {
    std::vector<Tensor> result;
    for (const Interval &part : parts) result.push_back(slice(part, d));
    return result;
  }
  template <class A>
  std::vector<Tensor> slices(const std::vector<unsigned, A> &indices, unsigned d = 0) const {
    std::vector<Tensor> result;
    for (unsigned index : indices) result.push_back(slice(index, index + 1, d));
    return result;
  }
  template <class A> std::vector<Tensor> slices(const std::vector<std::vector<Interval>, A> &lists,
                                                unsigned d = 0) const {
    std::vector<Tensor> result;
    for (const auto &list : lists) {
      result.push_back(list.empty() ? slice(0, 0, d) : joined(slices(list, d), d));
    }
    return result;
  }

  Tensor reshape(Sizes newShape) const {
    // A product that wraps around has a factor that is too large.
    std::size_t count = 1, whole = numElements();
    bool isSure = valid() && newShape.size() <= 4 && whole < 1u << 31;
    for (std::size_t length : newShape)
      isSure = isSure && length <= whole && (count *= length) <= whole;
    if (!isSure || count != whole) return view("reshape", newShape);
    return foreseen(newShape.cloneAsVector(), "reshape", newShape);
  }
  Tensor flatten() const { return reshape({numElements()}); }
  Tensor flatten(unsigned begin, unsigned end) const { return view("flatten", {begin, end}); }
  Tensor reshapePartial(unsigned begin, unsigned end, Sizes with) const {
    return view("reshapePartial", {begin, end}, with);
  }
  Tensor expand(Sizes before) const { return view("expand", before); }
  Tensor squeeze(Sizes which) const { return view("squeeze", which); }
  Tensor transpose() const { return view("transpose", {}); }
  Tensor dimShuffle(ArrayRef<unsigned> order) const { return view("dimShuffle", wide(order)); }
  Tensor dimShufflePartial(ArrayRef<unsigned> from, ArrayRef<unsigned> to) const {
    return view("dimShufflePartial", wide(from), wide(to));
  }
  Tensor dimRoll(unsigned from, unsigned to = 0) const { return view("dimRoll", {from, to}); }
  Tensor broadcast(unsigned times, unsigned d) const { return view("broadcast", {times, d}); }
  Tensor upsample(unsigned times, unsigned d, UpsampleMethod) const {
    return view("upsample", {times, d});
  }
  Tensor subSample(unsigned step, unsigned d) const { return view("subSample", {step, d}); }
  Tensor reverse(unsigned d) const { return view("reverse", {d}); }
  Tensor reinterpret(const Type &as) const {
    Tensor result(as, dims);
    Request("tensor.reinterpret", result, *this, as).call();
    return result;
  }

  static Tensor joined(ArrayRef<Tensor> parts, unsigned d) {
    Tensor result(parts.empty() ? Type() : parts[0].type, {});
    result.dims = Request("tensor.concat", result, parts, d).call().sizes();
    return result;
  }

  friend bool operator==(const Tensor &a, const Tensor &b) {
    if (!a.valid() || !b.valid()) return a.valid() == b.valid();
    return Request("tensor.equals", a, b).call().number() != 0;
  }
  friend bool operator!=(const Tensor &a, const Tensor &b) { return !(a == b); }
  friend std::ostream &operator<<(std::ostream &out, const Tensor &tensor) {
    if (!tensor.valid()) return out << "(empty tensor)";
    return out << tensor.getDebugStr() << ": " << tensor.type << tensor.shapeToString();
  }
};

inline Tensor concat(ArrayRef<Tensor> parts, unsigned d = 0) { return Tensor::joined(parts, d); }

inline Tensor concat(const Tensor &a, const Tensor &b, unsigned d = 0) { return concat({a, b}, d); }

inline Tensor append(const Tensor &a, const Tensor &b, unsigned d = 0) {
  return concat(a, b.expand({d}), d);
}

}  // namespace poplar
