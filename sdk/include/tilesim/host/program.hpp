// Programs, and the handles of what they name.
#pragma once

namespace poplar {

enum class DataStreamType { HostToDeviceFIFO, DeviceToHostFIFO };
enum class SyncType { INTERNAL, EXTERNAL, GLOBAL };

class DataStream : public tilesim::host::Handle {
  std::string name;
  Type element;
  std::size_t count = 0;
  DataStreamType direction = DataStreamType::HostToDeviceFIFO;

 public:
  DataStream() = default;
  DataStream(StringRef handleName, const Type &of, std::size_t length, DataStreamType way)
      : Handle(fresh()),
        name(handleName.cloneAsString()),
        element(of),
        count(length),
        direction(way) {}

  std::string handle() const { return name; }
  Type elementType() const { return element; }
  std::size_t numElements() const { return count; }
  DataStreamType type() const { return direction; }
};

class RemoteBuffer {
 public:
  DataStream row;
  std::size_t repeats = 0;
  // A constant 0, for the copies that name no row.
  Tensor firstRow;

  std::string handle() const { return row.handle(); }
  Type elementType() const { return row.elementType(); }
  std::size_t numElements() const { return row.numElements(); }
  std::size_t getRepeats() const { return repeats; }
};

struct ComputeSet {
  std::uint64_t graphId = 0;
  unsigned position = 0;

  unsigned getId() const { return position; }
};

struct Function {
  tilesim::host::Handle body;
};

struct HostFunction {
  using Arguments = std::vector<std::pair<Type, std::size_t>>;

  std::string name;
  Arguments inputs, outputs;
};

struct PrintTensorFmt {
  enum class FloatFormat { Auto, Fixed, Scientific, None };

  unsigned summariseThreshold, edgeItems, maxLineWidth, digits;
  FloatFormat floatFormat;
  char separator, openBracket, closeBracket;

  PrintTensorFmt(unsigned threshold = 1000, unsigned edge = 3, unsigned lineWidth = 75,
                 unsigned digitCount = 8, FloatFormat floats = FloatFormat::Auto,
                 char between = ' ', char open = '[', char close = ']')
      : summariseThreshold(threshold),
        edgeItems(edge),
        maxLineWidth(lineWidth),
        digits(digitCount),
        floatFormat(floats),
        separator(between),
        openBracket(open),
        closeBracket(close) {}

  static PrintTensorFmt disableFormatting() {
    return {0, 0, 0, 8, FloatFormat::None, ',', '{', '}'};
  }
};

namespace program {

// All of a program is in this base, so that a copy as a `Program` loses nothing.
class Program : public tilesim::host::Handle {
 public:
  bool isEmpty() const { return tilesimId() == 0; }

  // Makes this a new program. Copies of the old one stay as they were.
  template <class... Arguments> void become(const char *kind, const std::string &label,
                                            ArrayRef<Handle> parts, const Arguments &...arguments) {
    Handle made = fresh();
    tilesim::host::Request(std::string("program.") + kind, made, label, parts, arguments...).post();
    Handle::operator=(made);
  }
};

class Sequence : public Program {
 public:
  Sequence() = default;
  explicit Sequence(const DebugContext &) {}
  Sequence(std::initializer_list<Program> programs, const DebugContext & = {}) {
    if (programs.size())
      become("Sequence", "", std::vector<Handle>(programs.begin(), programs.end()));
  }
  template <class... Rest> Sequence(const Program &first, const Rest &...rest)
      : Sequence{first, rest...} {}

  void add(const Program &next) { become("Sequence", "", {*this, next}); }
};

struct Execute : Program {
  explicit Execute(const ComputeSet &set, const DebugContext &dc = {}) {
    become("Execute", dc.label("Execute"), {}, set.graphId, set.position);
  }
  Execute(const ComputeSet &, const Tensor &, const DebugContext & = {}) {
    tilesim::host::lacks("the `Execute` that gathers its vertices' results in a tensor");
  }
};

struct Copy : Program {
  Copy(const Tensor &from, const Tensor &to, bool = false, const DebugContext &dc = {}) {
    become("Copy", dc.label("Copy"), {}, from, to);
  }
  Copy(const DataStream &from, const Tensor &to, bool = false, const DebugContext &dc = {}) {
    become("Transfer", dc.label("Copy"), {}, to, from, false);
  }
  Copy(const Tensor &from, const DataStream &to, bool = false, const DebugContext &dc = {}) {
    become("Transfer", dc.label("Copy"), {}, from, to, true);
  }
  Copy(const RemoteBuffer &from, const Tensor &to, const Tensor &rows,
       const DebugContext &dc = {}) {
    become("Remote", dc.label("Copy"), {}, to, rows, from.row, false);
  }
  Copy(const Tensor &from, const RemoteBuffer &to, const Tensor &rows,
       const DebugContext &dc = {}) {
    become("Remote", dc.label("Copy"), {}, from, rows, to.row, true);
  }
  Copy(const RemoteBuffer &from, const Tensor &to, const DebugContext &dc = {})
      : Copy(from, to, from.firstRow, dc) {}
  Copy(const Tensor &from, const RemoteBuffer &to, const DebugContext &dc = {})
      : Copy(from, to, to.firstRow, dc) {}
};

struct CrossReplicaCopy : Program {
  CrossReplicaCopy(const Tensor &, const Tensor &, const std::map<unsigned, unsigned> &,
                   const DebugContext & = {}) {
    tilesim::host::lacks("`CrossReplicaCopy`");
  }
};

struct Repeat : Program {
  Repeat(unsigned count, const Program &body, const DebugContext &dc = {}) {
    become("Repeat", dc.label("Repeat"), {body}, count);
  }
};

struct RepeatWhileTrue : Program {
  RepeatWhileTrue(const Program &before, const Tensor &condition, const Program &body,
                  const DebugContext &dc = {}) {
    become("While", dc.label("RepeatWhileTrue"), {before, body}, condition, true);
  }
};

struct RepeatWhileFalse : Program {
  RepeatWhileFalse(const Program &before, const Tensor &condition, const Program &body,
                   const DebugContext &dc = {}) {
    become("While", dc.label("RepeatWhileFalse"), {before, body}, condition, false);
  }
};

struct If : Program {
  If(const Tensor &condition, const Program &then, const Program &otherwise,
     const DebugContext &dc = {}) {
    become("If", dc.label("If"), {then, otherwise}, condition);
  }
};

class Switch : public Program {
  using Cases = std::vector<std::pair<std::int32_t, Program>>;

  Tensor value;
  std::vector<std::int32_t> cases;
  // One for each case, and then the one for no match.
  std::vector<Handle> parts;
  std::string label;

  void remake() { become("Switch", label, parts, value, cases); }

 public:
  Switch(const Tensor &control, const Cases &given, const Program &otherwise,
         const DebugContext &dc = {})
      : value(control), label(dc.label("Switch")) {
    for (const auto &one : given) {
      cases.push_back(one.first);
      parts.push_back(one.second);
    }
    parts.push_back(otherwise);
    remake();
  }
  Switch(const Tensor &control, const Cases &given, const DebugContext &dc = {})
      : Switch(control, given, Program(), dc) {}
  Switch(const Tensor &control, const Program &otherwise, const DebugContext &dc = {})
      : Switch(control, Cases(), otherwise, dc) {}
  explicit Switch(const Tensor &control, const DebugContext &dc = {})
      : Switch(control, Cases(), Program(), dc) {}

  static inline Switch switchWithBoundsChecking(const Tensor &control, const Cases &given,
                                                const DebugContext &dc = {});
  static Switch switchWithUnreachableDefault(const Tensor &control, const DebugContext &dc = {}) {
    return switchWithBoundsChecking(control, {}, dc);
  }

  Switch &add(std::int32_t match, const Program &body) {
    cases.push_back(match);
    parts.insert(parts.end() - 1, body);
    remake();
    return *this;
  }
};

class Call : public Program {
  static void check(const std::string &name, const HostFunction::Arguments &declared,
                    ArrayRef<Tensor> given) {
    HostFunction::Arguments found;
    for (const Tensor &tensor : given)
      found.emplace_back(tensor.elementType(), tensor.numElements());
    if (found != declared) {
      throw control_program_error(
          "the tensors for host function `" + name +
          "` differ in number, type or size from those that it was added with");
    }
  }

 public:
  Call(const HostFunction &function, ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs,
       const DebugContext &dc = {}) {
    check(function.name, function.inputs, inputs);
    check(function.name, function.outputs, outputs);
    become("HostCall", dc.label("Call"), {}, function.name, inputs, outputs);
  }
  explicit Call(const Function &function, const DebugContext & = {}) {
    Handle::operator=(function.body);
  }
};

struct PrintTensor : Program {
  PrintTensor(StringRef title, const Tensor &tensor, const PrintTensorFmt &format,
              const DebugContext &dc = {}) {
    static const char *const floats[] = {"Auto", "Fixed", "Scientific", "None"};
    become("PrintTensor", dc.label("PrintTensor"), {}, tensor, title, format.summariseThreshold,
           format.edgeItems, format.maxLineWidth, format.digits, floats[int(format.floatFormat)],
           StringRef(&format.separator, 1), StringRef(&format.openBracket, 1),
           StringRef(&format.closeBracket, 1));
  }
  PrintTensor(StringRef title, const Tensor &tensor, const DebugContext &dc = {})
      : PrintTensor(title, tensor, PrintTensorFmt(), dc) {}
  PrintTensor(const Tensor &tensor, const PrintTensorFmt &format, const DebugContext &dc = {})
      : PrintTensor("", tensor, format, dc) {}
  explicit PrintTensor(const Tensor &tensor, const DebugContext &dc = {})
      : PrintTensor("", tensor, PrintTensorFmt(), dc) {}
};

struct WriteUndef : Program {
  explicit WriteUndef(const Tensor &tensor, const DebugContext &dc = {}) {
    become("WriteUndef", dc.label("WriteUndef"), {}, tensor);
  }
};

struct Abort : Program {
  explicit Abort(const std::string &message = "the program aborted", const DebugContext &dc = {}) {
    become("Abort", dc.label("Abort"), {}, message);
  }
};

Switch Switch::switchWithBoundsChecking(const Tensor &control, const Cases &given,
                                        const DebugContext &dc) {
  return Switch(control, given, Abort("no case of the `Switch` matches", dc), dc);
}

struct AbortOnCondition : If {
  explicit AbortOnCondition(const Tensor &condition,
                            const std::string &message = "the program aborted",
                            const DebugContext &dc = {})
      : If(condition, Abort(message, dc), Program(), dc) {}
};

struct ErrorProgram : Sequence {
  ErrorProgram(StringRef message, const Tensor &shown, const DebugContext &dc = {})
      : Sequence{PrintTensor(message, shown, dc), Abort(message, dc)} {}
};

struct Block : Program {
  explicit Block(const Program &body, const DebugContext & = {}) : Program(body) {}
};

// Each step ends before the next begins, and there is one replica, so these two have nothing to do.
struct Sync : Program {
  explicit Sync(SyncType, const DebugContext & = {}) {}
};

struct AssumeEqualAcrossReplicas : Program {
  explicit AssumeEqualAcrossReplicas(const Tensor &, const DebugContext & = {}) {}
};

}  // namespace program
}  // namespace poplar
