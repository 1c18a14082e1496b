// Options, and the SDK's version.
#pragma once

namespace poplar {

class OptionFlags {
  std::map<std::string, std::string> options;

 public:
  using OptionFlag = std::pair<std::string, std::string>;
  using initializer_list = std::initializer_list<OptionFlag>;
  using iterator = std::map<std::string, std::string>::const_iterator;

  OptionFlags() = default;
  OptionFlags(initializer_list list) { set(list); }

  void set(StringRef name, StringRef value) { options[name] = value.cloneAsString(); }
  void set(initializer_list list) {
    for (const auto &option : list) set(option.first, option.second);
  }
  StringRef at(StringRef name) const { return options.at(name); }
  iterator find(StringRef name) const { return options.find(name); }
  void clear() { options.clear(); }
  std::size_t size() const { return options.size(); }
  iterator begin() const { return options.begin(); }
  iterator end() const { return options.end(); }

  friend bool operator==(const OptionFlags &a, const OptionFlags &b) {
    return a.options == b.options;
  }
  friend std::ostream &operator<<(std::ostream &out, const OptionFlags &flags) {
    const char *comma = "";
    out << '{';
    for (const auto &option : flags) {
      out << comma << '"' << option.first << "\":\"" << option.second << '"';
      comma = ",";
    }
    return out << '}';
  }
};

struct RuntimeOptions {
  RuntimeOptions() = default;
  RuntimeOptions(const OptionFlags &) {}
};

inline void readJSON(StringRef text, OptionFlags &flags) {
  auto reply = tilesim::host::Request("options", text).call();
  for (auto left = reply.number(); left > 0; --left) {
    std::string name = reply.text();
    flags.set(name, reply.text());
  }
}

inline void readJSON(std::istream &in, OptionFlags &flags) {
  std::ostringstream text;
  text << in.rdbuf();
  readJSON(text.str(), flags);
}

inline void readJSONFromEnv(StringRef name, OptionFlags &flags) {
  if (const char *text = std::getenv(name.cloneAsString().c_str())) readJSON(text, flags);
}

inline std::string versionString() { return tilesim::host::Request("version").call().text(); }

inline std::string packageHash() { return TILESIM_SDK_VERSION; }

}  // namespace poplar

namespace tilesim {
namespace host {

inline void setOptions(const Handle &executable, const poplar::OptionFlags &options) {
  Request request("engine.options", executable, options.size());
  for (const auto &option : options) request.add(option.first, option.second);
  request.call();
}

// Rule: what only the vendor's viewers read is written as an empty object, with one warning.
inline void forViewers(std::ostream &out) {
  static std::ostream &warned =
      std::cerr << "warning: tilesim writes no graphs or profiles for the vendor's viewers\n";
  static_cast<void>(warned);
  out << "{}";
}

}  // namespace host
}  // namespace tilesim
