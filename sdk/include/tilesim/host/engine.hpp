// Executables and the engine.
#pragma once

namespace pva {

// tilesim has none of the vendor's profiles, so to look inside one does not compile.
class Report {
  template <class T> static T refuse() {
    static_assert(sizeof(T) == 0, "tilesim lacks `pva`, which reads the vendor's profiles");
    return {};
  }

 public:
  template <class T = int> T compilation() const { return refuse<T>(); }
  template <class T = int> T execution() const { return refuse<T>(); }
};

}  // namespace pva

namespace poplar {

using ProgressFunc = std::function<void(int, int)>;

class Executable : public tilesim::host::Handle {
 public:
  Executable() = default;
  explicit Executable(const Handle &made) : Handle(made) {}
  Executable(Executable &&) = default;
  Executable &operator=(Executable &&) = default;

  // Its length comes first, so that a stream may hold other things after it.
  void serialize(std::ostream &out) const {
    std::string contents = tilesim::host::Request("engine.serialize", *this).call().text();
    std::uint64_t length = contents.size();
    out.write(reinterpret_cast<char *>(&length), sizeof length)
        .write(contents.data(), std::streamsize(length));
  }
  static Executable deserialize(std::istream &in) {
    std::uint64_t length = 0;
    in.read(reinterpret_cast<char *>(&length), sizeof length);
    std::string contents;
    for (char chunk[4096]; in && contents.size() < length;) {
      in.read(chunk,
              std::streamsize(std::min<std::uint64_t>(sizeof chunk, length - contents.size())));
      contents.append(chunk, std::size_t(in.gcount()));
    }
    Executable executable(fresh());
    tilesim::host::Request("engine.deserialize", executable, contents).call();
    return executable;
  }
  static Executable deserialize(std::istream &&in) { return deserialize(in); }

  static Executable compile(const Graph &graph, ArrayRef<program::Program> programs,
                            const OptionFlags &options, const ProgressFunc &progress,
                            bool mayBeStored) {
    if (progress) progress(0, 100);
    Executable executable(fresh());
    tilesim::host::Request("engine.compile", executable, graph, programs, mayBeStored).call();
    tilesim::host::setOptions(executable, options);
    if (progress) progress(100, 100);
    return executable;
  }
};

inline Executable compileGraph(const Graph &graph, ArrayRef<program::Program> programs,
                               const OptionFlags &options = {}, ProgressFunc progress = {},
                               const DebugContext & = {}) {
  return Executable::compile(graph, programs, options, progress, true);
}

inline void serializeToJSON(std::ostream &out, const ProfileValue &, bool = false) {
  tilesim::host::forViewers(out);
}

class Engine {
  using Request = tilesim::host::Request;
  using Item = tilesim::host::Item;
  using Sizes = tilesim::host::Sizes;

  // A host function, a callback, or else a ring of items. With no `end`, the ring has one.
  struct Connection {
    char *begin = nullptr, *end = nullptr, *next = nullptr;
    std::unique_ptr<StreamCallback> callback;
    std::unique_ptr<HostCallback> function;
    bool hasFetched = false;

    void transfer(const Item &item) {
      if (!callback) {
        copy(item, next);
        next = end && next + item.size < end ? next + item.size : begin;
        return;
      }
      // Rule: nothing is read ahead, so `prefetch` is only the first way to ask.
      bool mayPrefetch = hasFetched && !item.isForHost;
      hasFetched = true;
      if (!mayPrefetch || callback->prefetch(item.bytes) != StreamCallback::Result::Success) {
        callback->fetch(item.bytes);
      }
      callback->complete();
    }
  };

  Executable executable;
  std::map<std::string, std::shared_ptr<Connection>> connections, hostFunctions;
  Device prepared;

  void callHostFunction(const Item &item) {
    auto found = hostFunctions.find(item.name);
    if (found == hostFunctions.end()) {
      throw stream_connection_error("host function `" + item.name +
                                    "` is not connected; call `connectHostFunction`");
    }
    std::vector<const void *> inputs;
    std::vector<void *> outputs;
    for (std::size_t start : item.inputs) inputs.push_back(static_cast<char *>(item.bytes) + start);
    for (std::size_t start : item.outputs)
      outputs.push_back(static_cast<char *>(item.bytes) + start);
    // A function may connect itself anew.
    (*std::shared_ptr<Connection>(found->second)->function)(inputs, outputs);
  }
  static void copy(const Item &item, void *host) {
    if (item.size == 0) return;
    std::memcpy(item.isForHost ? host : item.bytes, item.isForHost ? item.bytes : host, item.size);
  }
  static std::size_t distance(const void *begin, const void *end) {
    return std::size_t(static_cast<const char *>(end) - static_cast<const char *>(begin));
  }
  Connection &connect(StringRef name, Sizes bytes) {
    Request("engine.connect", executable, name, bytes).call();
    return *(connections[name] = std::make_shared<Connection>());
  }
  void connectRing(StringRef name, void *begin, void *end, Sizes bytes) {
    Connection &ring = connect(name, bytes);
    ring.begin = ring.next = static_cast<char *>(begin);
    ring.end = static_cast<char *>(end);
  }
  void copyRow(void *host, StringRef name, std::uint64_t row, unsigned replica, bool isWritten) {
    if (replica != 0) tilesim::host::lacks("replicas, so a remote buffer has only replica 0");
    Request("engine.copy", executable, name, row, isWritten).call([&](const Item &item) {
      copy(item, host);
    });
  }
  void useHandle(const char *request, StringRef name, const void *host, Sizes bytes) {
    Request(request, executable, name, bytes).call([&](const Item &item) {
      copy(item, const_cast<void *>(host));
    });
  }

 public:
  using ProgressFunc = poplar::ProgressFunc;
  using TimerTimePoint = std::chrono::steady_clock::time_point;

  Engine(Executable &&made, const OptionFlags &options = {}) : executable(std::move(made)) {
    tilesim::host::setOptions(executable, options);
  }
  Engine(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options = {},
         ProgressFunc progress = {}, const DebugContext & = {})
      : executable(Executable::compile(graph, programs, options, progress, false)) {}
  Engine(const Graph &graph, const program::Program &only, const OptionFlags &options = {},
         ProgressFunc progress = {}, const DebugContext & = {})
      : executable(Executable::compile(graph, {only}, options, progress, false)) {}
  Engine(Engine &&) = default;
  Engine &operator=(Engine &&) = default;

  void load(const Device &device) {
    Request("engine.load", executable, device.getTarget().machine.encoded()).call();
  }
  void prepare(const Device &device, const RuntimeOptions & = {}) { prepared = device; }
  void deploy() { load(prepared); }
  void run(unsigned position = 0, const std::string & = "", const RuntimeOptions & = {}) {
    Request("engine.run", executable, position).call([&](const Item &item) {
      if (item.isCall) return callHostFunction(item);
      auto found = connections.find(item.name);
      if (found == connections.end()) {
        throw stream_connection_error("stream `" + item.name +
                                      "` is not connected; call `connectStream`");
      }
      // A callback may connect its stream anew.
      std::shared_ptr<Connection>(found->second)->transfer(item);
    });
  }
  void loadAndRun(const Device &device, unsigned position = 0) {
    load(device);
    run(position);
  }

  void writeTensor(StringRef name, const void *begin, const void *end) {
    useHandle("engine.write", name, begin, {distance(begin, end)});
  }
  void writeTensor(StringRef name, const void *begin) {
    useHandle("engine.write", name, begin, {});
  }
  template <class T> void writeTensor(StringRef name, ArrayRef<T> values) {
    writeTensor(name, values.begin(), values.end());
  }
  void readTensor(StringRef name, void *begin, void *end) {
    useHandle("engine.read", name, begin, {distance(begin, end)});
  }
  void readTensor(StringRef name, void *begin) { useHandle("engine.read", name, begin, {}); }
  template <class T> void readTensor(StringRef name, ArrayRef<T> values) {
    useHandle("engine.read", name, values.data(), {values.size() * sizeof(T)});
  }

  void connectStream(StringRef name, void *item) { connectRing(name, item, nullptr, {}); }
  void connectStream(StringRef name, void *begin, void *end) {
    connectRing(name, begin, end, {distance(begin, end)});
  }
  template <class T> void connectStream(StringRef name, ArrayRef<T> ring) {
    connectStream(name, const_cast<T *>(ring.begin()), const_cast<T *>(ring.end()));
  }
  void connectStream(const DataStream &stream, void *item) { connectStream(stream.handle(), item); }
  void connectStream(const DataStream &stream, void *begin, void *end) {
    connectStream(stream.handle(), begin, end);
  }
  void connectStreamToCallback(StringRef name, StreamCallbackHandle handle) {
    connect(name, {}).callback = std::move(handle.callback);
  }
  void connectStreamToCallback(StringRef name, unsigned replica, StreamCallbackHandle handle) {
    if (replica != 0)
      tilesim::host::lacks("replicas, so `connectStreamToCallback` takes only replica 0");
    connectStreamToCallback(name, std::move(handle));
  }
  template <class... Rest> void connectStreamToCallback(const DataStream &stream, Rest &&...rest) {
    connectStreamToCallback(stream.handle(), std::forward<Rest>(rest)...);
  }
  void connectHostFunction(StringRef name, unsigned replica, HostCallbackHandle handle) {
    if (replica != 0)
      tilesim::host::lacks("replicas, so `connectHostFunction` takes only replica 0");
    Request("engine.connectFunction", executable, name).call();
    (hostFunctions[name] = std::make_shared<Connection>())->function = std::move(handle.callback);
  }
  // Each name ends in `+` if the stream goes to the device, and otherwise in `-`.
  std::vector<std::string> listStreams() const {
    auto reply = Request("engine.streams", executable).call();
    std::vector<std::string> names(reply.number());
    for (auto &name : names) {
      name = reply.text();
      name += reply.number() ? '-' : '+';
    }
    return names;
  }

  pva::Report getReport(bool = true) { tilesim::host::lacks("`Engine::getReport`"); }
  void printProfileSummary(std::ostream &out, const OptionFlags & = {}) {
    out << Request("engine.summary", executable).call().text();
  }
  TimerTimePoint getTimeStamp() const { return std::chrono::steady_clock::now(); }
  static std::string reportTiming(const TimerTimePoint &from, const TimerTimePoint &to) {
    return "Host time under tilesim: " +
           std::to_string(std::chrono::duration<double>(to - from).count()) + " s";
  }
  // Nothing is profiled, so these have nothing to do or to give.
  void enableExecutionProfiling() {}
  void disableExecutionProfiling() {}
  void resetExecutionProfile() {}
  void reportIntervals(std::ostream &) const {}
  ProfileValue getGraphProfile() const { return {}; }
  ProfileValue getExecutionProfile() const { return {}; }

  void copyToRemoteBuffer(const void *from, StringRef name, std::uint64_t row,
                          unsigned replica = 0) {
    copyRow(const_cast<void *>(from), name, row, replica, true);
  }
  void copyFromRemoteBuffer(StringRef name, void *to, std::uint64_t row, unsigned replica = 0) {
    copyRow(to, name, row, replica, false);
  }
};

}  // namespace poplar
