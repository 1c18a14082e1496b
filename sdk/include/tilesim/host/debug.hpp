// Debug names, and what only the vendor's profilers would read.
#pragma once

namespace poplar {

class SourceLocation {
  const char *function, *file;
  unsigned line;

 public:
  SourceLocation() : SourceLocation("", "", 0) {}
  SourceLocation(const char *functionName, const char *fileName, unsigned lineNumber)
      : function(functionName), file(fileName), line(lineNumber) {}
  static SourceLocation Current(const char *functionName = __builtin_FUNCTION(),
                                const char *fileName = __builtin_FILE(),
                                unsigned lineNumber = __builtin_LINE()) {
    return {functionName, fileName, lineNumber};
  }

  const char *getFunctionName() const { return function; }
  const char *getFileName() const { return file; }
  unsigned getLineNumber() const { return line; }
};

// A name, and the line of the call that it was made for.
class DebugContext {
  std::string path;
  SourceLocation location;

 public:
  DebugContext(SourceLocation at = SourceLocation::Current()) : location(at) {}
  DebugContext(const char *name, SourceLocation at = SourceLocation::Current())
      : path(name), location(at) {}
  DebugContext(const std::string &name, SourceLocation at = SourceLocation::Current())
      : path(name), location(at) {}
  DebugContext(StringRef name, SourceLocation at = SourceLocation::Current())
      : path(name.cloneAsString()), location(at) {}
  DebugContext(const DebugContext &parent, const std::string &name,
               SourceLocation at = SourceLocation::Current())
      : path(parent.path + (parent.path.empty() || name.empty() ? "" : "/") + name), location(at) {}

  std::string getPathName() const { return path; }

  // What findings call a `kind` of thing with this context, as in "`sum` (Copy at main.cpp:12)".
  std::string label(const char *kind) const {
    std::string text = kind;
    const char *file = location.getFileName(), *slash = std::strrchr(file, '/');
    // Some compilers give the line of a default argument, not that of the call.
    if (*file && !std::strstr(file, "tilesim/host/")) {
      text += " at " + std::string(slash ? slash + 1 : file) + ':' +
              std::to_string(location.getLineNumber());
    }
    return path.empty() ? text : '`' + path + "` (" + text + ')';
  }
};

class DebugNameAndId : public DebugContext {
 public:
  using DebugContext::DebugContext;
  DebugNameAndId(SourceLocation at = SourceLocation::Current()) : DebugContext(at) {}
  DebugNameAndId(const DebugContext &context) : DebugContext(context) {}
};

// Nothing is profiled, so this keeps no value, and has none to give.
class ProfileValue {
  [[noreturn]] static void refuse() { tilesim::host::lacks("the contents of a `ProfileValue`"); }

 public:
  using Map = std::map<std::string, ProfileValue>;
  using Vector = std::vector<ProfileValue>;

  ProfileValue() = default;
  template <class T> ProfileValue(const T &) {}

  template <class Key> const ProfileValue &operator[](const Key &) const { refuse(); }
  std::size_t size() const { refuse(); }
  std::int64_t asInt() const { refuse(); }
  std::uint64_t asUint() const { refuse(); }
  std::uint64_t sumUint() const { refuse(); }
  double asDouble() const { refuse(); }
  const std::string &asString() const { refuse(); }
  const Map &asMap() const { refuse(); }
  const Vector &asVector() const { refuse(); }
};

enum class DebugSerializationFormat { JSON, CBOR };

class DebugInfo : public DebugContext {
 public:
  DebugInfo(const DebugContext &context, const std::string &) : DebugContext(context) {}

  bool setValue(const std::string &, const ProfileValue &) { return true; }
  static void initializeStreamer(const std::string &,
                                 DebugSerializationFormat = DebugSerializationFormat::CBOR) {}
  static void closeStreamer() {}
};

}  // namespace poplar

namespace poputil {

template <class T> poplar::ProfileValue toProfileValue(const T &) { return {}; }

struct ArgType {
  ArgType(const std::string &, const poplar::ProfileValue &) {}
};

struct OpDebugInfo : poplar::DebugInfo {
  OpDebugInfo(const poplar::DebugContext &context, const std::string &api)
      : DebugInfo(context, api) {}

  void add(const std::string &, const std::vector<ArgType> &) {}
  void add(const std::string &, const poplar::ProfileValue &) {}
};

struct PoplibsOpDebugInfo : OpDebugInfo {
  PoplibsOpDebugInfo(const poplar::DebugContext &context, const std::vector<ArgType> & = {},
                     const std::string &api = "")
      : OpDebugInfo(context, api) {}

  void addOutputs(const std::vector<ArgType> &) {}
  template <class T> void addOutput(const T &) {}
};

}  // namespace poputil

namespace tilesim {
namespace host {

// The arguments count as used, as they do with the vendor's macro.
template <class... T> std::vector<poputil::ArgType> debugArguments(const T &...) { return {}; }

}  // namespace host
}  // namespace tilesim

#define DI_ARGS(...) tilesim::host::debugArguments(__VA_ARGS__)

// Nothing is traced, so these have nothing to do.
namespace pvti {

struct TraceChannel {
  TraceChannel(const char *) {}
};

struct Metadata {
  virtual ~Metadata() = default;
};

struct JsonMetadata : Metadata {
  JsonMetadata(const std::string &) {}
};

struct Tracepoint {
  Tracepoint(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  static void begin(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  static void end(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  static void event(TraceChannel *, const std::string &) {}
};

struct Series {
  template <class T> void add(const T &) const {}
};

struct Graph {
  Graph(const std::string &, const std::string & = "") {}
  Series addSeries(const std::string &) { return {}; }
};

inline void enableTraceChannel(TraceChannel *) {}
inline void disableTraceChannel(TraceChannel *) {}
inline bool checkTraceChannel(TraceChannel *) { return false; }

}  // namespace pvti
