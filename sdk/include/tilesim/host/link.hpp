// Requests to the tilesim process, and handles to the objects that it holds. `src/sdk/wire.rs` has
// the encoding, and `src/sdk/requests` the meaning.
#pragma once

namespace tilesim {
namespace host {

using Sizes = poplar::ArrayRef<std::size_t>;

inline std::size_t product(Sizes shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t(1),
                         std::multiplies<std::size_t>());
}

template <class T> using IfNumber =
    typename std::enable_if<std::is_arithmetic<T>::value || std::is_enum<T>::value>::type;

// A copy of some of the host's numbers, which tilesim converts to the type that they are for.
struct Values {
  std::string dtype, bytes;
  std::size_t count = 0;

  Values() = default;
  template <class T> Values(const T *first, std::size_t length, const char *as = nullptr)
      : count(length) {
    static_assert(sizeof(T) <= 8 && std::is_scalar<T>::value, "tilesim takes only numbers here");
    const char *kind = std::is_floating_point<T>::value ? "f"
                       : std::is_unsigned<T>::value     ? "u"
                                                        : "i";
    dtype = as ? as : std::is_same<T, bool>::value ? "bool" : kind + std::to_string(8 * sizeof(T));
    if (length) bytes.assign(reinterpret_cast<const char *>(first), length * sizeof(T));
  }
  template <class List> static Values of(const List &list) { return {list.data(), list.size()}; }
  static Values of(const std::vector<bool> &list) {
    return of(std::vector<unsigned char>(list.begin(), list.end()));
  }
};

class Reply {
  std::string message;
  std::size_t position = 0;

 public:
  Reply() = default;
  Reply(const char *bytes, std::size_t size) : message(bytes, size) {}

  std::uint64_t number() {
    std::uint64_t value = 0;
    position += message.copy(reinterpret_cast<char *>(&value), sizeof value, position);
    return value;
  }
  std::string text() {
    std::size_t size = number();
    position += size;
    return message.substr(position - size, size);
  }
  std::vector<std::size_t> sizes() {
    std::vector<std::size_t> list(number());
    for (auto &size : list) size = number();
    return list;
  }
  std::vector<poplar::Interval> intervals() {
    std::vector<poplar::Interval> list(number());
    for (auto &interval : list) interval = {number(), number()};
    return list;
  }
  std::vector<std::vector<poplar::Interval>> regions() {
    std::vector<std::vector<poplar::Interval>> list(number());
    for (auto &region : list) region = intervals();
    return list;
  }
};

// Shares one of tilesim's objects, which goes when its last handle does.
class Handle {
  struct Object {
    std::uint64_t id = tilesim_new_id();
    inline ~Object();
  };
  std::shared_ptr<Object> object;

 public:
  static Handle fresh() {
    Handle handle;
    handle.object = std::make_shared<Object>();
    return handle;
  }
  // 0 if it is empty.
  std::uint64_t tilesimId() const { return object ? object->id : 0; }
};

// One item of a stream or of a handle, which the program must fill or take; or the arguments of a
// host function.
struct Item {
  std::string name;
  bool isForHost, isCall;
  void *bytes;
  std::size_t size;
  // Where each argument starts among the bytes.
  std::vector<std::size_t> inputs, outputs;
};

// A floating-point number in a message.
struct Real {
  double value;
};

// Some arguments, encoded.
class Message {
  void put(std::uint64_t number) {
    message.append(reinterpret_cast<char *>(&number), sizeof number);
  }
  void put(Real real) { message.append(reinterpret_cast<char *>(&real.value), sizeof real.value); }
  void put(poplar::StringRef text) {
    put(text.size());
    message.append(text.data(), text.size());
  }
  void put(const poplar::Type &type) { put(type.facts.dtype); }
  void put(const poplar::Interval &interval) { add(interval.begin(), interval.end()); }
  void put(const Handle &handle) { put(handle.tilesimId()); }
  void put(const Values &values) { add(values.dtype, values.bytes); }
  void put(const Message &more) { message += more.message; }
  template <class T> void put(const std::vector<T> &list) { put(poplar::ArrayRef<T>(list)); }
  template <class T, class = typename std::enable_if<!std::is_same<T, char>::value>::type>
  void put(poplar::ArrayRef<T> list) {
    put(list.size());
    for (const T &item : list) put(item);
  }

 protected:
  std::string message;

 public:
  template <class... Arguments> Message &add(const Arguments &...arguments) {
    // The items of a braced list are evaluated in order.
    static_cast<void>(std::initializer_list<int>{(put(arguments), 0)...});
    return *this;
  }
};

// It starts with the flag that says whether a reply is wanted.
class Request : public Message {
  struct Lock {
    Lock() { tilesim_lock(); }
    ~Lock() { tilesim_unlock(); }
  };

  template <class T> static T *orLost(T *pointer) {
    if (!pointer) throw poplar::system_runtime_error(tilesim_loss());
    return pointer;
  }

 public:
  template <class... Arguments>
  explicit Request(poplar::StringRef name, const Arguments &...arguments) {
    message.reserve(160);
    add(false, name, arguments...);
  }

  // Sends it with a later batch. If it is refused after all, the next `call` throws.
  void post() {
    Lock lock;
    tilesim_send(TILESIM_SDK_VERSION, message.data(), message.size());
  }

  // Waits only if a mistake is possible, so that it is thrown by the call that made it.
  void send(bool isSurelyRight) {
    if (isSurelyRight) post();
    else call();
  }

  // For a function of the libraries, whose mistakes are all of one type.
  Reply callForLibrary(const std::string &label) {
    try {
      return call();
    } catch (const poplar::poplar_error &error) {
      throw poputil::poplibs_error(label + ": " + error.what());
    }
  }

  Reply call(const std::function<void(const Item &)> &transfer = nullptr) {
    Lock lock;
    message[0] = true;
    post();
    std::exception_ptr fromCallback;
    for (;;) {
      std::size_t size = 0;
      const char *bytes = orLost(tilesim_receive(&size));
      Reply reply(bytes, size);
      std::string kind = reply.text();
      if (kind == "return") {
        return reply;
      } else if (kind == "throw") {
        if (fromCallback) std::rethrow_exception(fromCallback);
        std::string type = reply.text();
        throwNamed(type, reply.text());
      } else if (kind == "fail") {
        tilesim_fail();
      } else if (kind == "stdout" || kind == "stderr") {
        (kind == "stdout" ? std::cout : std::cerr) << reply.text() << std::flush;
      } else {
        Item item{reply.text(), kind == "take", kind == "call", nullptr, reply.number(), {}, {}};
        if (item.isCall) {
          item.inputs = reply.sizes();
          item.outputs = reply.sizes();
        }
        item.bytes = orLost(tilesim_window(item.size));
        try {
          transfer(item);
        } catch (...) {
          fromCallback = std::current_exception();
        }
        Request("resume", !fromCallback).post();
      }
    }
  }
};

Handle::Object::~Object() { Request("release", id).post(); }

}  // namespace host
}  // namespace tilesim
